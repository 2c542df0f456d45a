// Reading the kernel's clocks, or a test's.
#include "os/clock.hpp"

namespace weft {
namespace {

// Its readers are never inlined, so that no caller keeps its address across a change of thread.
[[gnu::tls_model("initial-exec")]] constinit thread_local os::nanos virtual_time = 0;

}  // namespace

os::nanos os::read_clock(clockid_t clock) noexcept {
  timespec time{};
  // Where a sandbox refuses a thread's CPU clock, all time counts as CPU time, so that slices still end.
  if (clock_gettime(clock, &time) != 0) clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * second + time.tv_nsec;
}

void os::set_virtual_time(nanos time) noexcept { virtual_time = time; }

[[gnu::noinline]] bool os::is_time_virtual() noexcept { return virtual_time != 0; }

[[gnu::noinline]] detail::nanos detail::clock_now() noexcept { return virtual_time != 0 ? virtual_time : os::now(); }

[[gnu::noinline]] bool detail::has_passed(nanos deadline) noexcept {
  if (virtual_time != 0) return deadline <= virtual_time;
  // The coarse clock lags by a tick, or by a few when the CPU that keeps time is stalled.
  constexpr nanos margin = 100 * os::millisecond;
  return deadline - margin <= os::read_clock(CLOCK_MONOTONIC_COARSE) && deadline <= os::now();
}

}  // namespace weft
