// A simulation in lock step: 64 workers each own 8 cells of a ring, and take N steps in all. A step computes each
// cell from its neighbours of the step before, and ends at a barrier, which is a mutex and a condition variable.
#pragma once

#include <weft/condition_variable.hpp>
#include <weft/mutex.hpp>
#include <weft/wait_group.hpp>

#include <array>
#include <cstddef>
#include <mutex>
#include <numeric>

#include "common/measure.hpp"

namespace bench::lockstep {

constexpr std::size_t workers = 64;
constexpr std::size_t share = 8;
constexpr std::size_t cells = workers * share;

class barrier {
 public:
  void arrive_and_wait() {
    std::unique_lock lock{mutex_};
    const int64_t phase = phase_;
    if (++arrived_ == workers) {
      arrived_ = 0;
      ++phase_;
      passed_.notify_all();
    }
    passed_.wait(lock, [&] { return phase_ != phase; });
  }

 private:
  weft::mutex mutex_;
  weft::condition_variable passed_;
  std::size_t arrived_ = 0;
  int64_t phase_ = 0;
};

// The cells before an even step, and before an odd one.
using world = std::array<std::array<int64_t, cells>, 2>;

inline world first_world() {
  world made{};
  std::iota(made[0].begin(), made[0].end(), 0);
  return made;
}

inline void advance(world& state, std::size_t step, std::size_t first, std::size_t end) {
  const auto& before = state[step % 2];
  for (std::size_t i = first; i < end; ++i) {
    state[(step + 1) % 2][i] = pick(before[(i + cells - 1) % cells] + before[i] + before[(i + 1) % cells], 1'000'000);
  }
}

inline double run(int64_t n) {
  const std::size_t steps = static_cast<std::size_t>(n) / workers;
  const stopwatch clock;
  world state = first_world();
  barrier step_done;
  weft::wait_group working;
  for (std::size_t worker = 0; worker < workers; ++worker) {
    working.go([&, worker] {
      for (std::size_t step = 0; step < steps; ++step) {
        advance(state, step, worker * share, (worker + 1) * share);
        step_done.arrive_and_wait();
      }
    });
  }
  working.wait();
  const duration time = clock.elapsed();

  world want = first_world();
  for (std::size_t step = 0; step < steps; ++step) advance(want, step, 0, cells);
  check(state == want, true);
  return milliseconds(time);
}

}  // namespace bench::lockstep
