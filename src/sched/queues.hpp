// Where a runnable goroutine goes, and which one runs next. Every call here is for the P's owner.
// A P's own queues hold only normal goroutines of its group; the rest go through dispatch().
#pragma once

#include <optional>
#include <span>

#include "sched/dispatch.hpp"
#include "sched/group.hpp"

namespace weft::sched {

// One pick in so many goes to the ring rather than the prompt ring; to the global queue and the backlog; and to the
// backlog's oldest generation. Primes keep the turns from falling together.
inline constexpr std::uint32_t ring_turn = 13;
inline constexpr std::uint32_t global_turn = 61;
inline constexpr std::uint32_t oldest_turn = 1021;

// Sends the older half of a full ring, and `added`, to the global queue.
void overflow(processor& p, run_ring& ring, goroutine& added) noexcept;

// Returns how many the ring held before. Wakes nobody.
inline std::uint32_t push_ring(processor& p, run_ring& ring, goroutine& added) noexcept {
  const std::uint32_t queued = ring.size();
  if (queued < run_ring::capacity) [[likely]] {
    ring.push(&added);
  } else {
    overflow(p, ring, added);
  }
  return queued;
}

// Queues it behind the P's other work, and wakes a thief if one is needed.
void enqueue(machine& m, processor& p, goroutine& runnable) noexcept;

// Queues goroutines that a timer or a descriptor woke, ahead of the P's other work.
void enqueue_prompt(processor& p, std::span<goroutine* const> woken) noexcept;

// Moves work from the backlog and the global queue into the ring. False if the ring is crowded and there is more.
[[nodiscard]] bool pull_work_forward(machine& m, processor& p) noexcept;

// Queues a goroutine that has had its turn behind what is waiting for this P.
WEFT_INLINE void enqueue_yielding(machine& m, processor& p, goroutine& self) noexcept {
  processor_group& group = *p.home;
  if (self.lane() != p.own_lane || ((!group.queue().empty() || !p.unstarted.empty()) && !pull_work_forward(m, p)))
      [[unlikely]] {
    return dispatch(self);
  }
  // Alone, it runs again at once.
  if ((push_ring(p, p.ring, self) != 0 || p.peek_next() != nullptr) && group.idle() != 0) wake_spinner(group);
}

void make_next_slowly(machine& m, processor& p, goroutine& runnable) noexcept;

// Makes it the next to run on the caller's P.
inline void make_next(machine& m, goroutine& runnable) noexcept {
  processor* const p = m.p();
  if (p == nullptr || runnable.lane() != p->own_lane) [[unlikely]] {
    return dispatch(runnable);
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
[[nodiscard]] WEFT_INLINE goroutine* pick(machine& m, processor& p) noexcept {
  if (--p.picks_to_upkeep > 0 && !p.has_prompt) [[likely]] {
    if (p.peek_next() != nullptr) return p.take_next();
    if (goroutine* const next = (p.tick + 1) % global_turn != 0 ? p.ring.pop() : nullptr) {
      ++p.tick;
      m.slices.add();
      return next;
    }
  }
  return pick_slowly(m, p);
}

// The P's regular duties: timers, descriptors, caches, priorities. False if the M should give the P away.
// `running` is the class of the M's goroutine, if that could go on.
bool upkeep(machine& m, processor& p, std::optional<priority> running = std::nullopt) noexcept;

// Fires the timers of `source` that are due, onto `p`.
void fire_timers(machine& m, processor& p, processor& source, os::nanos now) noexcept;

}  // namespace weft::sched
