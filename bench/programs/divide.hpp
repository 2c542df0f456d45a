// Recursive divide and conquer: the best stretch of a series of N gains and losses. Each call gives its left half to
// a goroutine and does the right half itself, down to 256 values.
#pragma once

#include <weft/future.hpp>

#include <algorithm>

#include "common/measure.hpp"

namespace bench::divide {

constexpr int64_t leaf_size = 256;

// The sum of a range, and the greatest sums of a prefix, a suffix and any stretch of it.
struct summary {
  int64_t total = 0;
  int64_t prefix = 0;
  int64_t suffix = 0;
  int64_t best = 0;
};

inline summary scan(int64_t first, int64_t last) {
  summary sums;
  for (int64_t i = first; i < last; ++i) {
    const int64_t gain = pick(i, 201) - 100;
    sums.total += gain;
    sums.prefix = std::max(sums.prefix, sums.total);
    sums.suffix = std::max(sums.suffix + gain, int64_t{0});
    sums.best = std::max(sums.best, sums.suffix);
  }
  return sums;
}

inline summary solve(int64_t first, int64_t last) {
  if (last - first <= leaf_size) return scan(first, last);
  const int64_t middle = first + (last - first) / 2;
  weft::future<summary> pending = weft::async([=] { return solve(first, middle); });
  const summary right = solve(middle, last);
  const summary left = pending.get();
  return {.total = left.total + right.total,
          .prefix = std::max(left.prefix, left.total + right.prefix),
          .suffix = std::max(right.suffix, right.total + left.suffix),
          .best = std::max({left.best, right.best, left.suffix + right.prefix})};
}

inline double run(int64_t n) {
  const stopwatch clock;
  const summary got = solve(0, n);
  const duration time = clock.elapsed();
  const summary want = scan(0, n);
  check(got.total, want.total);
  check(got.best, want.best);
  return milliseconds(time);
}

}  // namespace bench::divide
