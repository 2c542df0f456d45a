// An exclusive thread is a group of one P and one CPU that the monitor leaves alone.
#include <weft/exclusive.hpp>

#include <sched.h>

#include <weft/goroutine.hpp>
#include <weft/timer.hpp>

#include "os/log.hpp"
#include "policy/group_turn.hpp"
#include "sched/group_life.hpp"
#include "sched/placement.hpp"

namespace weft {
namespace {

using policy::group_at;

constinit std::atomic<std::uint64_t> all_misses{0};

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
  m.thread_locks.store(0, std::memory_order_relaxed);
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

periodic::periodic(detail::nanos period) : period_(period), deadline_(detail::clock_now()) {
  if (period == 0) detail::throw_usage_error("weft: a periodic's period must be positive");
}

result<std::uint64_t> periodic::wait(const context& ctx) noexcept {
  const detail::nanos passed = std::max<detail::nanos>(detail::clock_now() - deadline_ - 1, 0) / period_;
  const detail::nanos next = detail::saturating_add(deadline_ + passed * period_, period_);
  if (const result<void> slept = detail::sleep_until(ctx, std::min(next, detail::far_off)); !slept) {
    return std::unexpected{slept.error()};
  }
  deadline_ = next;
  const auto missed = static_cast<std::uint64_t>(passed);
  misses_ += missed;
  if (missed != 0) all_misses.fetch_add(missed, std::memory_order_relaxed);  // only a statistic
  return missed;
}

std::uint64_t detail::periodic_misses() noexcept { return all_misses.load(std::memory_order_relaxed); }

}  // namespace weft
