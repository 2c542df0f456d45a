// An exclusive thread is a group of one P and one CPU that the monitor leaves alone.
#include <weft/exclusive.hpp>

#include <sched.h>

#include <weft/goroutine.hpp>

#include "os/log.hpp"
#include "policy/group_turn.hpp"
#include "sched/group_life.hpp"
#include "sched/placement.hpp"

namespace weft {
namespace {

using policy::group_at;

std::uint32_t open(const exclusive_options& options) {
  if (options.fifo_priority < 0 || options.fifo_priority > 99) {
    detail::throw_usage_error("weft: fifo_priority must be from 1 to 99, or 0 for none");
  }
  policy::check_group_name(options.name);
  const std::unique_lock turn = policy::take_turn_with_groups();
  const os::cpu_mask free = sched::process_cpus().without(sched::claimed_cpus());
  if (free.count() < 2) {
    detail::throw_usage_error("weft: an exclusive thread needs a CPU to itself, and must leave one for the others");
  }
  const int cpu = options.cpu.value_or(free.highest());
  const sched::processor_group& opened =
      sched::open_group(sched::group_kind::exclusive, options.name, 1, policy::free_cpus_named({&cpu, 1}));
  const detail::race::hidden hidden;
  return opened.index;
}

// Whether the caller is on the group's thread. If so, it gives up what it has made of that.
bool leave_thread(const sched::processor_group& group) noexcept {
  const detail::scope entered{detail::call::stays};
  sched::machine& m = sched::machine::of(entered.thread());
  if (&m.group() != &group) return false;
  os::set_real_time(0);
  m.thread_locks.store(0, std::memory_order_relaxed);  // to other threads it is a hint
  if (m.pinned.load()) sched::unpin(m);
  return true;
}

}  // namespace

detail::exclusive_claim::exclusive_claim(const exclusive_options& options)
    : group_(open(options)), fifo_priority_(options.fifo_priority) {}

detail::exclusive_claim::~exclusive_claim() {
  if (group_ == 0 || is_exiting()) return;
  if (leave_thread(group_at(group_))) sched::move_caller_to(sched::main_group);
  const std::unique_lock turn = policy::take_turn_with_groups();
  sched::close_group(group_at(group_));
}

void detail::exclusive_claim::enter() const noexcept {
  sched::move_caller_to(group_at(group_));
  if (fifo_priority_ == 0 || os::set_real_time(fifo_priority_)) return;
  (os::message{} << "SCHED_FIFO was refused for \"" << os::untrusted{goroutine_name()}
                 << "\", which runs without it; it needs CAP_SYS_NICE or `ulimit -r " << fifo_priority_ << "`")
      .print();
}

bool is_real_time() noexcept { return (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_FIFO; }

}  // namespace weft
