// A hierarchical timing wheel: adding and removing a timer take constant time. It is not synchronised.
//
// Time goes in ticks of about a microsecond, written as digits of six bits. A timer sits at the level of the highest
// digit in which its tick differs from the wheel's, in the slot that its own digit there names. So the lowest
// occupied slot of the lowest occupied level holds the next timer, and a slot is spread over the lower levels when
// its time comes. Timers expire in the order of their ticks, and in the order of arrival within one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "os/clock.hpp"

namespace weft::timers {

using os::nanos;
using os::never;

struct entry {
  static constexpr std::uint16_t no_slot = 0xffff;
  [[nodiscard]] bool is_pending() const noexcept { return slot != no_slot; }

  entry* previous = nullptr;
  entry* next = nullptr;
  nanos deadline = never;
  std::uint16_t slot = no_slot;
};

class wheel {
 public:
  void add(entry& timer) noexcept;
  void remove(entry& timer) noexcept;

  // Removes the next timer if it is due at `now`. None is ever early.
  [[nodiscard]] entry* pop_due(nanos now) noexcept;

  // The same, but it stays in the wheel. The other timers of its tick follow it through `next`.
  [[nodiscard]] entry* first_due(nanos now) noexcept;

  // No timer is due before this. It is exact unless timers were removed.
  [[nodiscard]] nanos next_due() const noexcept;

  // When pop_due() would first return a timer with this deadline: the end of its tick.
  [[nodiscard]] static nanos due_time(nanos deadline) noexcept { return time_of(tick_of(deadline)); }

  // Relaxed: the scheduler trace reads it as a hint, without the lock that guards the wheel.
  [[nodiscard]] std::size_t size() const noexcept { return __atomic_load_n(&size_, __ATOMIC_RELAXED); }

 private:
  static constexpr unsigned tick_bits = 10;
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned slots_per_level = 1U << digit_bits;
  static constexpr unsigned levels = 9;  // 63 bits of time, less the tick's

  struct bucket {
    entry* first;
    entry* last;
    std::uint64_t earliest;  // no timer in it has a lower tick
  };

  [[nodiscard]] static std::uint64_t tick_of(nanos deadline) noexcept;
  [[nodiscard]] static nanos time_of(std::uint64_t tick) noexcept;
  [[nodiscard]] unsigned first_slot() const noexcept;
  void place(entry& timer) noexcept;
  void vacate(unsigned slot) noexcept;

  std::uint64_t tick_ = 0;  // no pending timer is placed before it
  std::size_t size_ = 0;
  std::uint32_t occupied_levels_ = 0;
  std::array<std::uint64_t, levels> occupied_{};
  std::array<bucket, std::size_t{levels} * slots_per_level> buckets_;  // valid where occupied
};

}  // namespace weft::timers
