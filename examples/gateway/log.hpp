// The gateway's lines on standard error.
#pragma once

#include <atomic>
#include <chrono>
#include <iostream>
#include <syncstream>

#include <weft/clock.hpp>

namespace gateway {

void log(const auto&... parts) { ((std::osyncstream{std::cerr} << "gateway: ") << ... << parts) << '\n'; }

// For what may happen to every request: it writes at most a line a second, and the metrics count the rest.
class sparse_log {
 public:
  void operator()(const auto&... parts) {
    const weft::time_point now = weft::now();
    weft::time_point due = due_.load();
    if (now >= due && due_.compare_exchange_strong(due, now + std::chrono::seconds{1})) log(parts...);
  }

 private:
  std::atomic<weft::time_point> due_{};
};

}  // namespace gateway
