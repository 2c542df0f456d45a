// Scaling the time-stamp counter. The scale is set once, before any observer that reads it is subscribed.
#include "diag/fast_clock.hpp"

#ifdef __x86_64__

#include <cstdint>
#include <mutex>

#include "os/futex.hpp"
#include "os/system_files.hpp"
#include "os/text.hpp"

namespace weft::diag {
namespace {

struct reading {
  std::int64_t ticks;
  os::nanos time;
};

constinit reading origin{};
// In fixed point, since an observer must leave the goroutine's floating-point flags alone. 0 if the counter is unused.
constinit std::int64_t nanos_per_tick = 0;
constexpr unsigned fraction_bits = 32;
__extension__ using wide = __int128;

std::int64_t read_ticks() noexcept {
  // Otherwise the counter may be read before the load that took a goroutine from another thread.
  __builtin_ia32_lfence();
  return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
}

// The tightest of several, since the thread may be interrupted between the two clocks.
reading read_both() noexcept {
  reading best{};
  std::int64_t narrowest = os::never;
  for (int attempt = 0; attempt != 16; ++attempt) {
    const std::int64_t before = read_ticks();
    const os::nanos time = os::now();
    const std::int64_t width = read_ticks() - before;
    if (width >= narrowest) continue;
    narrowest = width;
    best = {before + width / 2, time};
  }
  return best;
}

// The kernel keeps time by the counter only if it is steady, and the same on every CPU.
void calibrate() {
  if (os::trimmed(os::read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource")) != "tsc") return;
  origin = read_both();
  os::sleep(2 * os::millisecond);
  const reading later = read_both();
  nanos_per_tick =
      static_cast<std::int64_t>((wide{later.time - origin.time} << fraction_bits) / (later.ticks - origin.ticks));
}

}  // namespace

void calibrate_fast_clock() {
  static constinit std::once_flag once;
  std::call_once(once, calibrate);
}

os::nanos fast_now() noexcept {
  if (nanos_per_tick == 0) return os::now();
  return origin.time + static_cast<os::nanos>(wide{read_ticks() - origin.ticks} * nanos_per_tick >> fraction_bits);
}

}  // namespace weft::diag

#else

void weft::diag::calibrate_fast_clock() {}
weft::os::nanos weft::diag::fast_now() noexcept { return os::now(); }

#endif
