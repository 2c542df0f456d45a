// Parking and resuming: the switch from one goroutine to the next.
#pragma once

#include <weft/detail/waiter.hpp>

#include "sched/machine.hpp"

namespace weft::sched {

// mark_waiting() without its report.
inline void store_waiting(machine& m, goroutine& self, detail::wait_reason reason) noexcept {
  self.reason.store(reason, std::memory_order_relaxed);
  self.parked_at.store(epoch_of(m.recent_time()), std::memory_order_relaxed);
  self.set_status(g_status::waiting);
}

// Call before the caller's waiter or timer is published: from then on a waker may change its status.
inline void mark_waiting(machine& m, goroutine& self, detail::wait_reason reason) noexcept {
  store_waiting(m, self, reason);
  report(event_kind::parked, self);
}

void wake_plain_thread(goroutine& stand_in) noexcept;

// The first half of readying. True if it must now be queued; a plain thread has been woken instead.
[[nodiscard]] inline bool mark_runnable(goroutine& woken) noexcept {
  if (woken.kind == g_kind::plain_thread) [[unlikely]] {
    wake_plain_thread(woken);
    return false;
  }
  woken.become<event_kind::readied>();
  return true;
}

// Gives the thread to other goroutines until the caller, which is marked and published, has been readied.
// If the plan is empty, that has happened already.
[[nodiscard]] detail::switch_plan park(machine& m) noexcept;

// How a plain thread parks. False if `deadline` came first; it is then still marked as waiting.
bool block_thread(machine& m, os::nanos deadline) noexcept;

// Whether `next` can be switched to directly. If so, it now has a stack.
[[nodiscard]] bool prepare_switch(processor& p, goroutine& next) noexcept;

WEFT_INLINE void take_over(machine& m, const fiber::context& from, goroutine& next) noexcept {
  next.context.restore(m.slots, from);
  m.current.store(&next, std::memory_order_relaxed);
  m.switches.add(&next != &m.own ? 1 : 0);
}

// The rest of plan_switch(), for when observers or sanitizers must be told.
[[nodiscard]] detail::switch_plan plan_watched_switch(machine& m, fiber::context& from, fiber::stack* leaving,
                                                      goroutine& next) noexcept;

// Makes `next` the running goroutine. `from` has been saved but for its registers; its stack is `leaving`.
WEFT_INLINE detail::switch_plan plan_switch(machine& m, fiber::context& from, fiber::stack* leaving,
                                            goroutine& next) noexcept {
  next.set_status(g_status::running);
  if (has_listeners() || m.jumps()) [[unlikely]] {
    return plan_watched_switch(m, from, leaving, next);
  }
  take_over(m, from, next);
  return {&from.registers, &next.context.registers};
}

// Gives up what the monitor has asked for at a point where the caller is leaving anyway.
void end_slice_if_asked(machine& m, processor& p) noexcept;

}  // namespace weft::sched
