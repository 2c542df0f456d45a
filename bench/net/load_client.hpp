// What the load clients share: how they report, and how they fail.
#pragma once

#include <algorithm>
#include <exception>
#include <iostream>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "common/measure.hpp"

namespace bench {

inline void print_percentiles(std::vector<duration> times) {
  std::ranges::sort(times);
  print_result("p50", microseconds(times[(times.size() - 1) / 2]), "us");
  print_result("p99", p99_microseconds(std::move(times)), "us");
}

// Returns the exit status.
inline int run_client(std::string_view name, void (*measure)(std::span<char*>), std::span<char*> arguments) {
  try {
    measure(arguments);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << name << ": " << error.what() << '\n';
    return 1;
  }
}

}  // namespace bench
