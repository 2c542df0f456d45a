// A goroutine's hold on its own thread: locking, pinning, and giving up the P around a blocking call.
#include <weft/thread.hpp>

#include "sched/group.hpp"

namespace weft {

using detail::call;
using detail::scope;
using sched::g_kind;
using sched::machine;

// Relaxed, for thread_locks: only its own thread changes it.

void lock_os_thread() noexcept {
  const scope entered{call::stays};
  machine& m = machine::of(entered.thread());
  if (m.thread_locks.fetch_add(1, std::memory_order_relaxed) != 0 || !m.runs_goroutine()) return;
  m.running().stack->bound_to = &m;
  m.running().kind = g_kind::locked;
}

void unlock_os_thread() noexcept {
  const scope entered{call::stays};
  machine& m = machine::of(entered.thread());
  if (m.thread_locks.load(std::memory_order_relaxed) == 0) return;
  if (m.thread_locks.fetch_sub(1, std::memory_order_relaxed) != 1) return;
  if (m.pinned.load()) m.mask_before_pin.apply();
  m.pinned.store(false);
  if (m.runs_goroutine()) m.running().kind = g_kind::ordinary;
}

result<void> pin_to_cpu(int cpu) {
  {
    const scope entered{call::stays};
    machine& m = machine::of(entered.thread());
    if (m.thread_locks.load(std::memory_order_relaxed) != 0) {
      if (!m.pinned.load()) m.mask_before_pin = os::cpu_mask::of(0);
      m.pinned.store(true);
      const int error = os::cpu_mask::only(cpu).apply();
      return error == 0 ? result<void>{} : std::unexpected{std::error_code{error, std::generic_category()}};
    }
  }
  detail::throw_usage_error("weft: pin_to_cpu needs the thread to itself; call lock_os_thread first");
}

detail::blocking_region::blocking_region() noexcept {
  const scope entered{call::stays};
  machine& m = machine::of(entered.thread());
  if (!m.runs_goroutine() || m.p() == nullptr) return;
  m.handoffs.add();
  sched::reassignment moves;
  moves.pass_on(moves.evict(m, sched::m_state::blocked));
}

// Entering the runtime for a call that may wait is what gets a P.
detail::blocking_region::~blocking_region() { const scope entered{call::may_wait}; }

}  // namespace weft
