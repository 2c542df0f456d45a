// When the scheduler looks at a group's poller, and where it puts the goroutines that that wakes.
//
// While a P is idle, the watcher sleeps in the poller. Otherwise each P polls its share when it runs dry, and one of
// them polls all of it every 100 us in any case; the monitor steps in when all are stuck in long goroutines.
#pragma once

#include "sched/group.hpp"

namespace weft::sched {

inline constexpr os::nanos poll_period = 100 * os::microsecond;

// Relaxed: a hint.
[[nodiscard]] inline os::nanos time_since_poll(const processor_group& group, os::nanos now) noexcept {
  return now - group.last_poll.load(std::memory_order_relaxed);
}

[[nodiscard]] inline bool is_poll_late(const processor_group& group, os::nanos now) noexcept {
  return time_since_poll(group, now) > 3 * poll_period;
}

// Polls without blocking, unless the watcher does or there is nothing to poll. True if that woke a goroutine.
bool poll_now(machine& m, processor_group& group, os::nanos now) noexcept;

// The same for the P's share of the descriptors.
bool poll_own_share(machine& m, const processor& p, os::nanos now) noexcept;

// Queues them as prompt work: on the M's P, or globally if it has none.
void enqueue_polled(machine& m, detail::wake_list& woken) noexcept;

}  // namespace weft::sched
