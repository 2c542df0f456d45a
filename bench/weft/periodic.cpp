// A job that runs every millisecond beside background load, in three ways: unlocked, locked to its thread, and
// locked and pinned to a CPU. The twin of ../go/periodic; ../README.md defines the figures.
#include <sched.h>
#include <weft/weft.hpp>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <system_error>
#include <vector>

#include "common/measure.hpp"
#include "weft/load.hpp"
#include "weft/must.hpp"

namespace bench {
namespace {

constexpr std::chrono::seconds run_length{1};

// 256 KiB fit a core's own cache, so a job that stays on its core finds them there.
constexpr std::size_t working_set_words = 32'768;
using working_set = std::vector<std::uint64_t>;

[[gnu::noinline]] void sweep(working_set& words) {
  std::uint64_t carry = 1;
  for (std::uint64_t& word : words) {
    carry += word;
    word = carry;
  }
}

double standard_deviation(const std::vector<double>& samples) {
  const auto count = static_cast<double>(samples.size());
  const double mean = std::reduce(samples.begin(), samples.end()) / count;
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  return std::sqrt(squares / count);
}

int first_allowed_cpu() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) throw std::system_error{errno, std::generic_category()};
  std::size_t cpu = 0;
  while (!CPU_ISSET(cpu, &allowed)) ++cpu;
  return static_cast<int>(cpu);
}

void measure(const std::string& way) {
  background_load load{[own = working_set(working_set_words)]() mutable {
    sweep(own);
    weft::yield();
  }};
  working_set words(working_set_words);
  std::vector<double> intervals;
  intervals.reserve(run_length / tick_period);
  duration working{};
  duration previous{};

  const stopwatch clock;
  weft::ticker ticker{tick_period};
  const auto& ticks = ticker.channel();
  while (previous < run_length && ticks.recv()) {
    const duration start = clock.elapsed();
    sweep(words);
    working += clock.elapsed() - start;
    intervals.push_back(microseconds(start - previous));
    previous = start;
  }
  const double background = load.finish();

  const std::string name = "periodic/" + way;
  print_result(name + "/rate", per_second(std::ssize(intervals), previous), "jobs/s");
  print_result(name + "/throughput", per_second(std::ssize(intervals), working), "sweeps/s");
  print_result(name + "/jitter", standard_deviation(intervals), "us");
  print_result(name + "/background", background, "sweeps/s");
}

}  // namespace
}  // namespace bench

int main() {
  weft::run([] {
    bench::measure("unlocked");
    const weft::os_thread_lock lock;
    bench::measure("locked");
    bench::must(weft::pin_to_cpu(bench::first_allowed_cpu()));
    bench::measure("pinned");
  });
}
