// The computing that the scenarios' requests do.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "common/measure.hpp"

namespace scenario {

// The services have two processors, so that one generator can overload them on any machine.
inline constexpr int service_procs = 2;

// A fixed amount of arithmetic, which takes `length` on a core of its own. It makes no weft call.
inline void compute(std::chrono::nanoseconds length) {
  const auto churn = [](std::int64_t times) {
    thread_local std::uint64_t state = 1;
    for (std::int64_t done = 0; done < times; ++done) state = bench::churn(state);
  };
  static const std::chrono::nanoseconds hundred = [&] {
    auto best = std::chrono::nanoseconds::max();
    for (int trial = 0; trial < 50; ++trial) {
      const bench::stopwatch clock;
      churn(100);
      best = std::min(best, clock.elapsed());
    }
    return best;
  }();
  churn(100 * length / hundred);
}

}  // namespace scenario
