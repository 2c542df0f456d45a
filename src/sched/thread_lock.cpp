// A goroutine's hold on its own thread: locking, pinning, and giving up the P around a blocking call.
#include <weft/thread.hpp>

#include "sched/group.hpp"
#include "sched/placement.hpp"

namespace weft {

using detail::call;
using detail::scope;
using sched::g_kind;
using sched::machine;

// Relaxed, for thread_locks: only its own thread changes it.

void lock_os_thread() noexcept {
  const scope entered{call::uncounted};
  machine& m = machine::of(entered.thread());
  const std::uint32_t before = m.thread_locks.load(std::memory_order_relaxed);
  m.thread_locks.store(before + 1, std::memory_order_relaxed);
  if (before != 0 || !m.runs_goroutine()) return;
  if (!m.group().is_preempted()) return;  // it never leaves its thread anyway
  m.running().stack->bound_to = &m;
  m.running().kind = g_kind::locked;
}

void unlock_os_thread() noexcept {
  const scope entered{call::uncounted};
  machine& m = machine::of(entered.thread());
  const std::uint32_t before = m.thread_locks.load(std::memory_order_relaxed);
  if (before == 0) return;
  m.thread_locks.store(before - 1, std::memory_order_relaxed);
  if (before != 1) return;
  if (m.pinned.load()) sched::unpin(m);
  if (m.runs_goroutine()) m.running().kind = g_kind::ordinary;
}

result<void> pin_to_cpu(int cpu) {
  {
    const scope entered{call::stays};
    machine& m = machine::of(entered.thread());
    if (m.thread_locks.load(std::memory_order_relaxed) != 0) {
      const int error = sched::pin(m, cpu);
      return error == 0 ? result<void>{} : std::unexpected{std::error_code{error, std::generic_category()}};
    }
  }
  detail::throw_usage_error("weft: pin_to_cpu needs the thread to itself; call lock_os_thread first");
}

detail::blocking_region::blocking_region() noexcept {
  const scope entered{call::stays};
  machine& m = machine::of(entered.thread());
  if (!m.runs_goroutine() || m.p() == nullptr || !m.group().is_preempted()) return;
  sched::reassignment moves{m.group()};
  sched::processor& p = moves.evict(m, sched::m_state::blocked);
  m.count_handoff(m, p);
  moves.pass_on(p);
}

// Entering the runtime for a call that may wait is what gets a P.
detail::blocking_region::~blocking_region() { const scope entered{call::may_wait}; }

}  // namespace weft
