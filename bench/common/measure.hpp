// What every benchmark measures and checks with, whichever runtime it is on.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

using std::int64_t;
using duration = std::chrono::nanoseconds;

// Measures monotonic time from its construction.
class stopwatch {
 public:
  [[nodiscard]] duration elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

inline double ns_per_op(duration time, int64_t n) { return static_cast<double>(time.count()) / static_cast<double>(n); }
inline double microseconds(duration time) { return ns_per_op(time, 1'000); }
inline double milliseconds(duration time) { return ns_per_op(time, 1'000'000); }
inline double per_second(int64_t n, duration time) { return 1e9 / ns_per_op(time, n); }

// The nearest-rank 99th percentile.
double p99_microseconds(std::vector<duration> samples);

// The user and system time of all the threads of this process.
duration cpu_time();

// The bytes of resident memory and page tables of this process.
int64_t footprint();

// The most resident memory that this process has had, and its page tables as they are now.
double peak_mebibytes();

struct thread_usage {
  duration watched{};
  duration running{};
  int64_t times_run = 0;

  [[nodiscard]] double percent() const { return 100 * ns_per_op(running, watched.count()); }
};

// Sleeps for `length`, and returns what this process's thread of that name used meanwhile.
thread_usage watch_thread(std::string_view name, duration length);

// Prints "NAME VALUE UNIT", the form of output that compare.py reads.
void print_result(std::string_view name, double value, std::string_view unit, int decimals = 1);

constexpr int64_t fanout_width = 100;

// About 2 us of arithmetic that a compiler can neither fold nor vectorise.
std::uint64_t churn(std::uint64_t x);

// The sum of one round of `fanout`, computed with no runtime.
std::uint64_t serial_round();

// Sleeps in the kernel as a C library would, giving the runtime no hint.
void sleep_thread(duration length);

// A number below `limit` that looks random, and is the same for the same `seed` in every language.
constexpr int64_t pick(int64_t seed, int64_t limit) {
  auto x = (static_cast<std::uint64_t>(seed) + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93;
  return static_cast<int64_t>(((x >> 32) * static_cast<std::uint64_t>(limit)) >> 32);
}

constexpr int64_t sum_below(int64_t n) { return n * (n - 1) / 2; }

template <std::integral Number>
void check(Number got, Number want) {
  if (got != want) throw std::runtime_error{"checksum is " + std::to_string(got) + ", want " + std::to_string(want)};
}

// One byte per goroutine, which it sets to show that it did its work.
class marks {
 public:
  explicit marks(int64_t n) : bytes_(static_cast<std::size_t>(n)) {}

  [[nodiscard]] std::span<std::uint8_t> each() { return bytes_; }
  void check_all() const;

 private:
  std::vector<std::uint8_t> bytes_;
};

}  // namespace bench
