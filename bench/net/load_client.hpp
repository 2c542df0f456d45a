// What the load clients share: how they report.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "common/measure.hpp"

namespace bench {

inline void print_percentiles(std::vector<duration> times) {
  std::ranges::sort(times);
  print_result("p50", microseconds(times[(times.size() - 1) / 2]), "us");
  print_result("p99", p99_microseconds(std::move(times)), "us");
}

}  // namespace bench
