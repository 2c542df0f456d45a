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

// Sends the older half of a full ring, and `added`, to the global queue of its kind.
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

// Queues a goroutine that has had its turn behind what is waiting for this P.
void enqueue_yielding(machine& m, processor& p, goroutine& self) noexcept;

// The same, if a place in the ring is all that it takes.
[[nodiscard]] WEFT_INLINE bool enqueue_yielding_quickly(processor& p, goroutine& self) noexcept {
  processor_group& group = *p.home;
  if (self.lane() != p.own_lane || !group.queue().empty() || !p.unstarted.empty()) return false;
  const std::uint32_t queued = p.ring.size();
  if (queued == run_ring::capacity || (group.can_start_processor() && (queued != 0 || p.peek_next() != nullptr))) {
    return false;
  }
  p.ring.push(&self);
  return true;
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

[[nodiscard]] goroutine* pick_slowly(machine& m, processor& p) noexcept;

// Null unless the choice is plain.
[[nodiscard]] WEFT_INLINE goroutine* pick_quickly(machine& m, processor& p) noexcept {
  if (--p.picks_to_upkeep <= 0 || p.has_prompt) [[unlikely]] {
    return nullptr;
  }
  if (p.peek_next() != nullptr) return p.take_next();
  goroutine* const next = (p.tick + 1) % global_turn != 0 ? p.ring.pop() : nullptr;
  if (next != nullptr) {
    ++p.tick;
    m.slices.add();
  }
  return next;
}

// The next goroutine to run. Null if there is none, or if the M should give the P away.
[[nodiscard]] WEFT_INLINE goroutine* pick(machine& m, processor& p) noexcept {
  goroutine* const next = pick_quickly(m, p);
  return next != nullptr ? next : pick_slowly(m, p);
}

// The P's regular duties: timers, descriptors, caches, priorities. False if the M should give the P away.
// `running` is the class of the M's goroutine, if that could go on.
bool upkeep(machine& m, processor& p, std::optional<priority> running = std::nullopt) noexcept;

// Fires the timers of `source` that are due, onto `p`.
void fire_timers(machine& m, processor& p, processor& source, os::nanos now) noexcept;

}  // namespace weft::sched
