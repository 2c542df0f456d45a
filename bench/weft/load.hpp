// Background load for the benchmarks of preemption, and the ticker that runs beside it.
#pragma once

#include <weft/weft.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "common/measure.hpp"

namespace bench {

constexpr std::chrono::milliseconds tick_period{1};

// 2P goroutines, each of which counts calls of its own copy of `step` until finish().
class background_load {
 public:
  template <std::invocable Step>
  explicit background_load(Step step) : counts_(2 * static_cast<std::size_t>(weft::max_procs())) {
    for (int64_t& count : counts_) {
      group_.go([&stop = stop_, &count, step]() mutable {
        int64_t steps = 0;
        for (; !stop.load(); ++steps) step();
        count = steps;
      });
    }
  }

  // Stops the goroutines and returns their steps per second. Throws if one of them never ran.
  double finish() {
    stop_ = true;
    const duration time = clock_.elapsed();
    group_.wait();
    if (std::ranges::min(counts_) == 0) throw std::runtime_error{"a background goroutine did not do its work"};
    return per_second(std::reduce(counts_.begin(), counts_.end()), time);
  }

 private:
  alignas(64) std::atomic<bool> stop_{false};  // kept apart from what the caller writes meanwhile
  std::vector<int64_t> counts_;
  stopwatch clock_;
  weft::wait_group group_;
};

// The step that makes a load a loop with no calls.
constexpr auto spin = [] {};

// How late each of a ticker's first n ticks is seen. A ticker drops the ticks that its reader misses; each of
// those counts with the lateness it had at the next wake-up, or a long stall would weigh no more than a short one.
inline std::vector<duration> tick_lateness(int64_t n) {
  std::vector<duration> late;
  late.reserve(static_cast<std::size_t>(n));
  const stopwatch clock;
  weft::ticker ticker{tick_period};
  const auto& ticks = ticker.channel();
  for (duration due = tick_period; std::ssize(late) < n && ticks.recv();) {
    for (const duration now = clock.elapsed(); due <= now && std::ssize(late) < n; due += tick_period) {
      late.push_back(now - due);
    }
  }
  return late;
}

}  // namespace bench
