// What the scenarios load and measure with.
// The load is open-loop: requests arrive on a schedule that is fixed beforehand, however slow the answers are, and a
// latency counts from the scheduled arrival. So a stall of the system, or of the generator, is never left out.
#pragma once

#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include <weft/weft.hpp>

#include "common/measure.hpp"

namespace scenario {

using bench::duration;
using bench::milliseconds;
using seconds = std::chrono::duration<double>;

// The nearest-rank percentile: 0.99 gives the p99. NaN, which meets no target, if there are no values.
inline double percentile(std::vector<double> values, double fraction) {
  if (values.empty()) return std::nan("");
  const auto rank = static_cast<std::ptrdiff_t>(std::ceil(fraction * static_cast<double>(values.size())));
  const auto place = values.begin() + std::max<std::ptrdiff_t>(rank - 1, 0);
  std::ranges::nth_element(values, place);
  return *place;
}

// A stretch of Poisson arrivals. A rate of 0 is a pause.
struct phase {
  double per_second;
  duration length;
};

struct sample {
  duration arrival;  // since the load began
  duration latency{};
  bool succeeded = false;
};

struct results {
  // Those that arrived in this part of the run.
  [[nodiscard]] results between(duration from, duration to) const {
    results part{{}, to - from};
    for (const sample& each : samples) {
      if (each.arrival >= from && each.arrival < to) part.samples.push_back(each);
    }
    return part;
  }

  // Of all the requests, the failed ones too.
  [[nodiscard]] double latency_ms(double fraction) const {
    std::vector<double> latencies(samples.size());
    std::ranges::transform(samples, latencies.begin(), [](const sample& each) { return milliseconds(each.latency); });
    return percentile(std::move(latencies), fraction);
  }

  [[nodiscard]] std::ptrdiff_t failures() const { return std::ranges::count(samples, false, &sample::succeeded); }

  // The requests per second that succeeded within `limit`.
  [[nodiscard]] double goodput(duration limit = duration::max()) const {
    const auto is_good = [&](const sample& each) { return each.succeeded && each.latency <= limit; };
    return static_cast<double>(std::ranges::count_if(samples, is_good)) / seconds{length}.count();
  }

  std::vector<sample> samples;
  duration length;
};

// Sends one stream of requests from a plain thread, which does not compete for weft's processors.
class open_loop {
 public:
  // One request in flight. Call finish() on exactly one copy.
  struct ticket {
    void finish(bool succeeded) const {
      record->latency = weft::now() - (load->start_ + record->arrival);
      record->succeeded = succeeded;
      load->in_flight_.done();
    }

    open_loop* load;
    sample* record;
  };

  // Calls `start` at each arrival, on the generator's thread. It must not wait.
  template <std::invocable<ticket> Start>
  open_loop(const std::vector<phase>& phases, Start start, std::uint64_t seed = 1)
      : results_(schedule(phases, seed)), generator_([this, start = std::move(start)] {
          prctl(PR_SET_TIMERSLACK, 1);
          for (sample& next : results_.samples) {
            std::this_thread::sleep_until(start_ + next.arrival);
            in_flight_.add();
            start(ticket{this, &next});
          }
        }) {}

  // Runs a copy of `request` as a goroutine at each arrival. It returns whether it succeeded.
  template <std::predicate Request>
  open_loop(const std::vector<phase>& phases, Request request, std::uint64_t seed = 1)
      : open_loop(
            phases, [request = std::move(request)](ticket sent) { weft::go([=] { sent.finish(request()); }); }, seed) {}

  // Waits for the last arrival and every answer. Call it once.
  [[nodiscard]] results finish() {
    generator_.join();
    in_flight_.wait();
    return std::move(results_);
  }

 private:
  static results schedule(const std::vector<phase>& phases, std::uint64_t seed) {
    std::mt19937_64 random{seed};
    results planned{};
    for (const phase& each : phases) {
      seconds at = planned.length;
      planned.length += each.length;
      if (each.per_second <= 0) continue;
      std::exponential_distribution<double> gap{each.per_second};
      while ((at += seconds{gap(random)}) < planned.length) {
        planned.samples.push_back({std::chrono::duration_cast<duration>(at)});
      }
    }
    return planned;
  }

  results results_;
  weft::time_point start_ = weft::now();
  weft::wait_group in_flight_;
  std::thread generator_;
};

}  // namespace scenario
