// A build system: N targets, in builds of 24 layers of 40. Each target is a goroutine with a future. It waits for 3
// targets of the layer below, and then compiles in one of 8 slots.
#pragma once

#include <weft/future.hpp>
#include <weft/goroutine.hpp>
#include <weft/semaphore.hpp>

#include <cstddef>
#include <vector>

#include "common/measure.hpp"

namespace bench::builder {

constexpr std::size_t layer_width = 40;
constexpr std::size_t targets = 24 * layer_width;
constexpr int64_t inputs = 3;
constexpr int parallelism = 8;

// `source` stands for the target's text, which differs in each build.
inline std::vector<std::size_t> inputs_of(std::size_t target, int64_t source) {
  std::vector<std::size_t> needed;
  if (target < layer_width) return needed;
  const std::size_t below = target - (target % layer_width) - layer_width;
  needed.reserve(inputs);
  for (int64_t i = 0; i < inputs; ++i) {
    needed.push_back(below + static_cast<std::size_t>(pick((source * inputs) + i, layer_width)));
  }
  return needed;
}

inline int64_t digest_of(int64_t contents) { return pick(contents, 1'000'000'000); }

// The sum of the targets' digests. The first target's source is `source`, and the others' count up from it.
inline int64_t build(int64_t source) {
  weft::semaphore slots{parallelism};
  std::vector<int64_t> digests(targets);
  std::vector<weft::future<void>> built(targets);
  for (std::size_t target = 0; target < targets; ++target, ++source) {
    built[target] = weft::async([&, target, source] {
      int64_t contents = source;
      for (const std::size_t input : inputs_of(target, source)) {
        built[input].wait();
        contents += digests[input];
      }
      slots.acquire();
      weft::yield();  // stands for the compiler
      digests[target] = digest_of(contents);
      slots.release();
    });
  }
  int64_t sum = 0;
  for (std::size_t target = 0; target < targets; ++target) {
    built[target].wait();
    sum += digests[target];
  }
  return sum;
}

inline int64_t build_serially(int64_t source) {
  std::vector<int64_t> digests(targets);
  int64_t sum = 0;
  for (std::size_t target = 0; target < targets; ++target, ++source) {
    int64_t contents = source;
    for (const std::size_t input : inputs_of(target, source)) contents += digests[input];
    digests[target] = digest_of(contents);
    sum += digests[target];
  }
  return sum;
}

inline double run(int64_t n) {
  const stopwatch clock;
  int64_t sum = 0;
  for (int64_t source = 0; source < n; source += int64_t{targets}) sum += build(source);
  const duration time = clock.elapsed();

  int64_t want = 0;
  for (int64_t source = 0; source < n; source += int64_t{targets}) want += build_serially(source);
  check(sum, want);
  return milliseconds(time);
}

}  // namespace bench::builder
