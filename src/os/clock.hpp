// The kernel's clocks, and units for the runtime's constants.
#pragma once

#include <ctime>

#include <weft/clock.hpp>

namespace weft::os {

using detail::nanos;
using detail::never;

inline constexpr nanos microsecond = 1'000;
inline constexpr nanos millisecond = 1'000'000;
inline constexpr nanos second = 1'000'000'000;

// Gives the steady clock's time if the clock has gone, as a thread's does when it ends, or is refused.
[[nodiscard]] nanos read_clock(clockid_t clock) noexcept;

// Real time, which the scheduler itself goes by. Deadlines that programs give go by detail::clock_now().
[[nodiscard]] inline nanos now() noexcept { return read_clock(CLOCK_MONOTONIC); }

// Makes detail::clock_now() give `time` on the calling thread. 0 returns it to real time.
void set_virtual_time(nanos time) noexcept;
[[nodiscard]] bool is_time_virtual() noexcept;

[[nodiscard]] constexpr timespec to_timespec(nanos time) noexcept { return {time / second, time % second}; }

}  // namespace weft::os
