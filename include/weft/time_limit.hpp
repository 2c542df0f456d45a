// The type of the time-outs and periods among the options.
#pragma once

#include <chrono>

#include <weft/clock.hpp>

namespace weft {

// Made from any std::chrono::duration. A huge one, such as std::chrono::seconds::max(), means "never".
class time_limit {
 public:
  template <class Rep, class Period>
  constexpr time_limit(std::chrono::duration<Rep, Period> length) noexcept : length_(detail::to_nanos(length)) {}

  [[nodiscard]] constexpr std::chrono::nanoseconds length() const noexcept { return std::chrono::nanoseconds{length_}; }

  // When it runs out if it starts at `start`; time_point::max() for "never".
  [[nodiscard]] constexpr time_point after(time_point start) const noexcept {
    return time_point{std::chrono::nanoseconds{detail::saturating_add(detail::to_nanos(start), length_)}};
  }

 private:
  detail::nanos length_;
};

}  // namespace weft
