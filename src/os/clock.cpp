// Reading the kernel's clocks.
#include "os/clock.hpp"

namespace weft {

os::nanos os::read_clock(clockid_t clock) noexcept {
  timespec time{};
  // Where a sandbox refuses a thread's CPU clock, all time counts as CPU time, so that slices still end.
  if (clock_gettime(clock, &time) != 0) clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * second + time.tv_nsec;
}

detail::nanos detail::clock_now() noexcept { return os::now(); }

bool detail::has_passed(nanos deadline) noexcept {
  // The coarse clock lags by a tick, or by a few when the CPU that keeps time is stalled.
  constexpr nanos margin = 100 * os::millisecond;
  return deadline - margin <= os::read_clock(CLOCK_MONOTONIC_COARSE) && deadline <= clock_now();
}

}  // namespace weft
