// A clock for observers, which read it at every event: the CPU's own counter, wherever the kernel trusts that.
#pragma once

#include "os/clock.hpp"

namespace weft::diag {

// Call before the first fast_now(). The first call blocks its thread for two milliseconds.
void calibrate_fast_clock();

// Nanoseconds that agree between threads, and keep pace with os::now() to about one part in 10,000.
[[nodiscard]] os::nanos fast_now() noexcept;

}  // namespace weft::diag
