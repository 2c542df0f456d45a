// Polling on the scheduler's behalf.
#include "sched/polling.hpp"

#include <concepts>

#include "sched/park.hpp"
#include "sched/queues.hpp"

namespace weft::sched {

namespace {

// `collect` takes the waiters, and returns whether it has used up the alarm or an interruption.
template <std::predicate<detail::wake_list&> Collect>
bool poll_with(machine& m, processor_group& group, Collect collect) noexcept {
  if (!group.poller.is_in_use() || group.is_watched()) return false;
  detail::wake_list woken;
  // A watcher that has come meanwhile must not lose its alarm or interruption. The system call is the fence.
  if (collect(woken) && group.is_watched()) group.poller.interrupt();
  if (woken.empty()) return false;
  enqueue_polled(m, woken);
  return true;
}

}  // namespace

bool poll_now(machine& m, processor_group& group, os::nanos now) noexcept {
  return poll_with(m, group, [&](detail::wake_list& woken) {
    // The shared line is written only when that says something new.
    if (time_since_poll(group, now) >= poll_period / 4) {
      group.polls_lag.store(is_poll_late(group, now), std::memory_order_relaxed);
      group.last_poll.store(now, std::memory_order_relaxed);
    }
    return group.poller.collect(m, woken);
  });
}

bool poll_own_share(machine& m, const processor& p, os::nanos now) noexcept {
  processor_group& group = *p.home;
  if (!group.poller.is_divided()) return poll_now(m, group, now);
  return poll_with(m, group, [&](detail::wake_list& woken) { return group.poller.collect_share(m, woken, p.index); });
}

void enqueue_polled(machine& m, detail::wake_list& woken) noexcept {
  processor* const p = m.p();
  while (!woken.empty()) {
    std::array<goroutine*, 64> batch;
    std::size_t count = 0;
    while (count != batch.size() && !woken.empty()) {
      if (goroutine* const each = woken.pop(); mark_runnable(*each)) batch[count++] = each;
    }
    if (p != nullptr) {
      enqueue_prompt(*p, {batch.data(), count});
    } else {
      dispatch_prompt({batch.data(), count});
    }
  }
}

}  // namespace weft::sched
