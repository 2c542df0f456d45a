// What becomes of a P's work while the group's width makes it rest, or when it stops for good.
//
// A resting P keeps its backlog, and the running ones draw on it bit by bit. In the global queue it would stand before
// started goroutines, which may hold a lock that all of it then queues for, each on a stack of its own (crawler).
#pragma once

#include "sched/group.hpp"

namespace weft::sched {

// Relaxed: a hint.
[[nodiscard]] inline bool must_rest(const processor& p) noexcept {
  return p.home->is_too_wide() && p.resting.load(std::memory_order_relaxed);
}

// For a resting P that timers and descriptors keep going: what they wake there would otherwise go on waking others.
void give_unprompted_work_away(processor& p) noexcept;

// For a P that is to stop: empties its queues into the global ones. One that only rests keeps its backlog.
void give_work_away(detail::thread_state& thread, processor& p) noexcept;

// For a P that rests or has no M: tells the running ones to look for its backlog, if it has one.
void offer_backlog(const processor& p) noexcept;

// For a running P of a narrowed group: takes a little from the next backlog on offer, and from each in turn.
void draw_on_resting_backlog(detail::thread_state& thread, processor& p) noexcept;

}  // namespace weft::sched
