// Scheduling latency: the time from becoming runnable to running, for one wait in eight, and at most 16 in each of the
// monitor's rounds.
#pragma once

#include <weft/metrics.hpp>

namespace weft::diag {

// In seconds. Sampling begins with the first call, so that a program which nobody asks pays nothing.
[[nodiscard]] metrics::distribution scheduling_latency();

}  // namespace weft::diag
