// The timing wheel.
#include "timer/wheel.hpp"

#include <algorithm>
#include <bit>

namespace weft::timers {

std::uint64_t wheel::tick_of(nanos deadline) noexcept {
  return (static_cast<std::uint64_t>(deadline) + (1U << tick_bits) - 1) >> tick_bits;
}

nanos wheel::time_of(std::uint64_t tick) noexcept {
  return static_cast<nanos>(std::min<std::uint64_t>(tick << tick_bits, never));
}

void wheel::add(entry& timer) noexcept {
  ++size_;
  place(timer);
}

void wheel::place(entry& timer) noexcept {
  const std::uint64_t tick = std::max(tick_of(timer.deadline), tick_);
  const auto level = static_cast<unsigned>(std::bit_width((tick ^ tick_) | 1U) - 1) / digit_bits;
  const auto digit = static_cast<unsigned>(tick >> (level * digit_bits)) % slots_per_level;
  timer.slot = static_cast<std::uint16_t>(level * slots_per_level + digit);
  timer.next = nullptr;
  bucket& target = buckets_[timer.slot];
  if (const std::uint64_t bit = std::uint64_t{1} << digit; (occupied_[level] & bit) == 0) {
    occupied_[level] |= bit;
    occupied_levels_ |= 1U << level;
    timer.previous = nullptr;
    target = {&timer, &timer, tick};
  } else {
    timer.previous = target.last;
    target.last->next = &timer;
    target.last = &timer;
    target.earliest = std::min(target.earliest, tick);
  }
}

void wheel::remove(entry& timer) noexcept {
  bucket& source = buckets_[timer.slot];
  (timer.previous != nullptr ? timer.previous->next : source.first) = timer.next;
  (timer.next != nullptr ? timer.next->previous : source.last) = timer.previous;
  if (source.first == nullptr) vacate(timer.slot);
  timer.slot = entry::no_slot;
  --size_;
}

void wheel::vacate(unsigned slot) noexcept {
  const unsigned level = slot / slots_per_level;
  occupied_[level] &= ~(std::uint64_t{1} << (slot % slots_per_level));
  if (occupied_[level] == 0) occupied_levels_ &= ~(1U << level);
}

unsigned wheel::first_slot() const noexcept {
  const auto level = static_cast<unsigned>(std::countr_zero(occupied_levels_));
  return level * slots_per_level + static_cast<unsigned>(std::countr_zero(occupied_[level]));
}

nanos wheel::next_due() const noexcept { return size_ == 0 ? never : time_of(buckets_[first_slot()].earliest); }

entry* wheel::pop_due(nanos now) noexcept {
  entry* const due = first_due(now);
  if (due != nullptr) remove(*due);
  return due;
}

entry* wheel::first_due(nanos now) noexcept {
  while (next_due() <= now) {
    const unsigned slot = first_slot();
    const bucket due = buckets_[slot];
    tick_ = due.earliest;
    if (slot < slots_per_level) return due.first;
    vacate(slot);
    // Timers are on their goroutines' stacks, which are cold. A scout from the far end overlaps the misses (sleep).
    const entry* scout = due.last;
    for (entry* timer = due.first; timer != nullptr;) {
      entry* const next = timer->next;
      if (scout != nullptr) scout = scout != timer && scout != next ? scout->previous : nullptr;
      __builtin_prefetch(scout);
      __builtin_prefetch(next);
      place(*timer);
      timer = next;
    }
  }
  return nullptr;
}

}  // namespace weft::timers
