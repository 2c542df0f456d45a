// Where a runnable goroutine goes, and which one runs next. Every call here is for the P's owner.
#pragma once

#include <span>

#include "sched/group.hpp"

namespace weft::sched {

// Sends the older half of a full ring, and `added`, to the global queue.
void overflow(run_ring& ring, goroutine& added) noexcept;

// Returns how many the ring held before. Wakes nobody.
inline std::uint32_t push_ring(run_ring& ring, goroutine& added) noexcept {
  const std::uint32_t queued = ring.size();
  if (queued < run_ring::capacity) [[likely]] {
    ring.push(&added);
  } else {
    overflow(ring, added);
  }
  return queued;
}

// Queues it behind the P's other work, and wakes a thief if one is needed.
void enqueue(machine& m, processor& p, goroutine& runnable) noexcept;

// Queues goroutines that a timer or a descriptor woke, ahead of the P's other work.
void enqueue_prompt(processor& p, std::span<goroutine* const> woken) noexcept;

// For a thread with no P.
void enqueue_global(goroutine& runnable) noexcept;

// Queues the caller behind everything that is waiting for this P.
void enqueue_yielding(machine& m, processor& p, goroutine& self) noexcept;

void make_next_slowly(machine& m, processor& p, goroutine& runnable) noexcept;

// Makes it the next to run on the caller's P.
inline void make_next(machine& m, goroutine& runnable) noexcept {
  processor* const p = m.p();
  if (p == nullptr) [[unlikely]] {
    return enqueue_global(runnable);
  }
  // Relaxed: a hint.
  if (p->peek_next() != nullptr || p->sharing_credit.load(std::memory_order_relaxed) != 0) {
    return make_next_slowly(m, *p, runnable);
  }
  p->set_next(&runnable);
}

void move_work_to_global(detail::thread_state& thread, processor& p) noexcept;

[[nodiscard]] goroutine* pick_slowly(machine& m, processor& p) noexcept;

// The next goroutine to run. Null if there is none, or if the M should give the P away.
[[nodiscard]] inline goroutine* pick(machine& m, processor& p) noexcept {
  if (--p.picks_to_upkeep > 0 && !p.has_prompt && p.peek_next() != nullptr) [[likely]] {
    return p.take_next();
  }
  return pick_slowly(m, p);
}

// The P's regular duties: timers, descriptors, caches. False if the M should give the P away.
bool upkeep(machine& m, processor& p) noexcept;

// Fires the timers of `source` that are due, onto `p`.
void fire_timers(machine& m, processor& p, processor& source, os::nanos now) noexcept;

}  // namespace weft::sched
