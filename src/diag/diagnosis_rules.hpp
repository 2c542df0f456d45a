// What one watch has seen, and the rules that judge it. They are pure functions. Times are in seconds.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <weft/debug/diagnosis.hpp>

namespace weft::diag {

[[nodiscard]] constexpr double seconds(std::chrono::nanoseconds length) noexcept {
  return std::chrono::duration<double>{length}.count();
}

// One group's means over the watch.
struct group_activity {
  std::string name = "main";
  double procs = 0;
  double busy = 0;         // processors that had a thread
  double spinning = 0;     // the part of those that looked for work
  double busiest = 0;      // the load of whichever processor was the busiest at the time, from 0 to 1
  double cpu = 0;          // CPUs that its threads used; unlike `busy`, this leaves out their waits for a core
  double busiest_cpu = 0;  // the part of that which went to whichever thread used most at the time
  double switches = 0;     // a second
  double stolen = 0;       // goroutines a second
  double queued = 0;       // runnable goroutines
  double blocked = 0;      // threads in the kernel
  double narrowed = 0;     // the share of the time for which the scheduler kept some processors at rest
};

struct past_count {
  double ago = 0;
  std::size_t count = 0;
};

// The goroutines of one group that have the same state and stack, at the last census.
struct crowd {
  debug::goroutine_info first{};
  std::size_t count = 0;
  std::size_t count_before = 0;        // at the census before
  std::vector<double> settled_ages{};  // of those that were here at both
  std::vector<past_count> earlier{};   // at the start of this watch and of past ones, oldest first
};

struct observation {
  std::vector<group_activity> groups{};
  std::vector<crowd> crowds{};  // largest first
  double between_censuses = 0;  // the last two
  int max_procs = 0;
  std::size_t threads = 0;
  std::size_t max_threads = 0;
  std::optional<double> cpu_quota{};
  double throttled = 0;  // the share of the quota's periods in which it was used up
};

// A cause hides the symptoms that follow from it.
[[nodiscard]] std::vector<debug::finding> judge(const observation& seen);

}  // namespace weft::diag
