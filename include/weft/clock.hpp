// weft's clock, and the saturating conversions from any duration or deadline to it.
#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <ratio>
#include <type_traits>

namespace weft {
namespace detail {

// Nanoseconds: a length of time, or an instant of the steady clock.
using nanos = std::int64_t;
inline constexpr nanos never = std::numeric_limits<nanos>::max();

// Stands for `never` in a timer: it does not come either, but a wait for it is no deadlock.
inline constexpr nanos far_off = never - 1;

// The one place where the runtime reads time.
[[nodiscard]] nanos clock_now() noexcept;

// Whether `deadline` has come. Cheaper than clock_now() for a far one.
[[nodiscard]] bool has_passed(nanos deadline) noexcept;

// Rounds up. Negative lengths and NaN give 0, huge ones `never`.
template <class Rep, class Period>
[[nodiscard]] constexpr nanos to_nanos(std::chrono::duration<Rep, Period> length) noexcept {
  using scale = std::ratio_divide<Period, std::nano>;
  if (!(length.count() > 0)) return 0;
  if constexpr (std::is_integral_v<Rep> && scale::den == 1) {
    nanos product = 0;
    return __builtin_mul_overflow(length.count(), scale::num, &product) ? never : product;
  } else {
    const long double exact = static_cast<long double>(length.count()) * scale::num / scale::den;
    if (exact >= static_cast<long double>(never)) return never;
    const auto whole = static_cast<nanos>(exact);
    return static_cast<long double>(whole) < exact ? whole + 1 : whole;
  }
}

template <class Duration>
[[nodiscard]] constexpr nanos to_nanos(std::chrono::time_point<std::chrono::steady_clock, Duration> when) noexcept {
  return to_nanos(when.time_since_epoch());
}

[[nodiscard]] constexpr nanos saturating_add(nanos instant, nanos length) noexcept {
  return length >= never - instant ? never : instant + length;
}

template <class Rep, class Period>
[[nodiscard]] nanos deadline_after(std::chrono::duration<Rep, Period> length) noexcept {
  return saturating_add(clock_now(), to_nanos(length));
}

}  // namespace detail

using time_point = std::chrono::steady_clock::time_point;

// A deadline in any unit; time_point is the usual one.
template <class Duration>
using steady_time = std::chrono::time_point<std::chrono::steady_clock, Duration>;

// The time on the clock that weft's timers follow: std::chrono::steady_clock.
[[nodiscard]] inline time_point now() noexcept { return time_point{std::chrono::nanoseconds{detail::clock_now()}}; }

}  // namespace weft
