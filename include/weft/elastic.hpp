// Elastic sizing: the workers of a group, of a pool or of anything else follow the load.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <weft/time_limit.hpp>

namespace weft {

class pool_base;
class proc_group;
enum class tier;

// The load index is the sum of three ratios, each times its weight, and at most 1. With these weights either CPU use
// or I/O wait can reach the threshold for growth alone; weights that add up to 1 would let neither.
struct load_weights {
  // The CPU time used, over what the workers could use: one CPU each, within the quota.
  double cpu = 1;
  // The part of the time that was spent waiting: for a disk, or by busy workers off the CPU, whichever is greater.
  double io_wait = 1;
  // Dirty pages, over the number at which the kernel makes writers wait.
  double dirty = 0.5;
};

// How far one period may go in giving back. A part of a worker is carried over until it makes a whole one.
struct release_limits {
  double most_workers;
  double least_memory_kept;
};

struct elastic_options {
  int minimum = 1;
  // Without one, as many as the target allows.
  std::optional<int> maximum{};
  time_limit period = std::chrono::milliseconds{200};

  load_weights weights{};
  // The index is a mean over so many periods, of which each counts twice as much as the one before.
  int window = 5;

  // At this index or above, the workers double if their own load is above `double_above`. If it is above `add_above`
  // they grow by `add_share`, and at least by one. Their own load is the part of the last period that they were busy.
  double grow_at = 0.75;
  double double_above = 0.85;
  double add_above = 0.6;
  double add_share = 0.125;

  // Workers are released in each period once the index, or their own load, has been this low for so many in a row.
  double release_at = 0.3;
  int calm_periods = 3;
  release_limits release{.most_workers = 0.1, .least_memory_kept = 0.7};

  // Memory is under pressure when this part of a limit is in use, not counting the page cache, or when all work has
  // waited for memory for this part of a period. Workers are then released whatever the load.
  double pressure_use = 0.9;
  double pressure_stall = 0.1;
  release_limits release_under_pressure{.most_workers = 0.3, .least_memory_kept = 0.5};
};

// Some workers at one moment.
struct worker_load {
  int workers = 0;
  // Summed over the workers; only differences mean something.
  std::chrono::duration<double> busy_time{};
  // The most that there can be now.
  int most = 1024;
};

// Anything with workers. Its functions are called one at a time, and may wait.
struct elastic_target {
  // The label of its metrics.
  std::string name{};
  std::function<worker_load()> load{};
  std::function<void(int workers)> resize{};
  // If there is one, it is called in each period that releases, with the part of the buffers or caches to keep.
  std::function<void(double keep)> trim_memory{};
  // Each worker needs a CPU, so there are never more than the CPU quota and the affinity mask allow.
  bool cpu_bound = false;
};

// The last period, and totals.
struct elastic_stats {
  int workers = 0;
  int cap = 0;  // how far they could grow
  double index = 0;
  double own_load = 0;
  bool memory_pressure = false;

  std::uint64_t periods = 0;
  std::uint64_t added = 0;
  std::uint64_t released = 0;
};

// Sizes a target, from a goroutine of its own, for as long as it lives. The target must outlive it.
//
// The constructors do not wait. They throw usage_error, naming the setting, if one is impossible. If the target throws
// later, the first failure in a row is a line on standard error, and the next period tries again.
class elastic {
 public:
  // The group's processors. They are CPU-bound, and unless it is a background group they come from the main group's.
  explicit elastic(proc_group& group, const elastic_options& options = {});
  // The size of one tier of a pool, up to its max_size. With neither that nor a maximum, up to 16 times its size now.
  elastic(pool_base& pool, tier which, const elastic_options& options = {});
  explicit elastic(elastic_target target, const elastic_options& options = {});
  elastic(const elastic&) = delete;
  elastic& operator=(const elastic&) = delete;
  // Waits for a change that is in progress. The target keeps the size that it has.
  ~elastic();

  // Waits only for a short lock.
  [[nodiscard]] elastic_stats stats() const;

 private:
  class controller;

  std::shared_ptr<controller> controller_;
};

}  // namespace weft
