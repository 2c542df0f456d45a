// Elastic sizing's decisions, on tables and under simulated loads.
#include "policy/elastic_rule.hpp"

#include <cmath>
#include <random>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using namespace weft::policy;

const weft::elastic_options defaults;

// The size after the same figures for some periods.
sizing after(int periods, const period_figures& seen, const weft::elastic_options& options = defaults) {
  sizing made = decide(options, {}, seen);
  while (--periods > 0) made = decide(options, made.next, seen);
  return made;
}

TEST(elastic_rule_solo, the_index_weighs_each_signal) {
  const auto index = [](const period_figures& seen) { return load_index(defaults.weights, seen); };
  EXPECT_DOUBLE_EQ(index({.workers = 8, .cpus = 4, .system_cpu = 3}), 0.75);
  EXPECT_DOUBLE_EQ(index({.workers = 2, .busy_workers = 1.5, .cpus = 64, .system_cpu = 1.5}), 0.75);
  EXPECT_DOUBLE_EQ(index({.workers = 8, .io_wait = 0.75}), 0.75);
  EXPECT_DOUBLE_EQ(index({.workers = 8, .busy_workers = 6}), 0.75);
  EXPECT_DOUBLE_EQ(index({.workers = 8, .dirty_ratio = 3}), 0.5);
  EXPECT_DOUBLE_EQ(index({.system_cpu = 1, .io_wait = 1, .dirty_ratio = 1}), 1);
}

TEST(elastic_rule_solo, the_window_counts_each_period_twice_the_one_before) {
  const sizing idle = after(9, {});
  EXPECT_DOUBLE_EQ(decide(defaults, idle.next, {.io_wait = 1}).index, 16.0 / 31);
}

TEST(elastic_rule_solo, table) {
  const struct {
    int periods;
    period_figures seen;
    int workers;
    double memory_kept = 1;
  } rows[] = {
      {1, {.workers = 20, .busy_workers = 17.2}, 40},
      {1, {.workers = 20, .busy_workers = 17}, 22},
      {1, {.workers = 4, .busy_workers = 3}, 5},
      {9, {.workers = 20, .busy_workers = 14.8}, 20},
      {1, {.workers = 20, .busy_workers = 12.2, .io_wait = 0.75}, 22},
      {1, {.workers = 20, .busy_workers = 12.2, .dirty_ratio = 0.3}, 22},
      {9, {.workers = 20, .busy_workers = 12, .io_wait = 1}, 20},
      {1, {.workers = 20, .most = 25, .busy_workers = 20}, 25},
      {1, {.workers = 2, .cpu_bound = true, .busy_workers = 2, .cpus = 3.5}, 3},
      {1, {.workers = 8, .cpu_bound = true, .busy_workers = 8, .cpus = 0.5}, 1},
      {1, {.workers = 8, .busy_workers = 8, .cpus = 2, .system_cpu = 2, .process_cpu = 2}, 8},
      {2, {.workers = 100, .busy_workers = 30}, 100},
      {3, {.workers = 100, .busy_workers = 30}, 90, 0.7},
      {3, {.workers = 19, .io_wait = 1}, 18, 0.7},
      {9, {.workers = 100, .busy_workers = 31}, 100},
      {3, {.workers = 5}, 5},
      {4, {.workers = 5}, 4, 0.7},
      {99, {.workers = 1}, 1},
      {1, {.workers = 100, .busy_workers = 100, .memory_use = 0.9}, 70, 0.5},
      {1, {.workers = 100, .memory_stall = 0.1}, 70, 0.5},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(&row - rows);
    const sizing made = after(row.periods, row.seen);
    EXPECT_EQ(made.workers, row.workers);
    EXPECT_EQ(made.memory_kept, row.memory_kept);
  }
}

TEST(elastic_rule_solo, the_limits_among_the_options_hold) {
  EXPECT_EQ(after(1, {.workers = 4, .busy_workers = 4}, {.maximum = 6}).workers, 6);
  EXPECT_EQ(after(1, {.workers = 1}, {.minimum = 3}).workers, 3);
  EXPECT_EQ(after(1, {.workers = 4, .memory_use = 1}, {.minimum = 4}).workers, 4);
  EXPECT_EQ(after(1, {.workers = 4, .cpu_bound = true, .cpus = 2}, {.minimum = 4}).workers, 2);
  EXPECT_EQ(after(3, {.workers = 100}, {.release = {.most_workers = 0.9, .least_memory_kept = 0.7}}).workers, 70);
}

// Workers that would be `demand` busy at once if there were enough, and that compute for `cpu_share` of that time.
struct workers {
  // Returns how often the size changed.
  int run(int periods, double demand, double noise = 0) {
    int changes = 0;
    for (; periods > 0; --periods) {
      const double wanted = demand * std::uniform_real_distribution{1 - noise, 1 + noise}(random);
      const double busy = std::min<double>(wanted, size);
      const double cpu = std::min(busy * cpu_share, cpus);
      sizing made = decide(defaults, history,
                           {.workers = size,
                            .cpu_bound = cpu_bound,
                            .busy_workers = busy,
                            .cpus = cpus,
                            .system_cpu = cpu,
                            .process_cpu = cpu});
      history = std::move(made.next);
      changes += std::exchange(size, made.workers) != made.workers ? 1 : 0;
      largest = std::max(largest, size);
    }
    return changes;
  }

  double cpu_share;
  double cpus;
  bool cpu_bound = false;
  int size = 1;
  int largest = 1;
  sizing_history history{};
  std::mt19937 random{1};
};

TEST(elastic_rule_solo, a_tenfold_step_is_followed_in_five_periods_and_given_back) {
  for (const double cpu_share : {0.0, 0.5, 1.0}) {
    for (const double demand : {0.7, 2.0, 2.9, 11.0}) {
      SCOPED_TRACE(testing::Message{} << cpu_share << " of " << demand);
      workers simulated{.cpu_share = cpu_share, .cpus = 256, .cpu_bound = cpu_share == 1};
      simulated.run(50, demand);
      simulated.run(5, 10 * demand);
      EXPECT_GE(simulated.size, 10 * demand);
      simulated.run(60, demand);
      EXPECT_LE(simulated.size, std::ceil(demand / 0.3));
    }
  }
}

TEST(elastic_rule_solo, steady_load_settles_from_either_side) {
  for (int step = 0; step < 60; ++step) {
    const double demand = 0.1 * std::pow(1.13, step);
    for (const int start : {1, 500}) {
      workers simulated{.cpu_share = 0.5, .cpus = 512, .size = start};
      simulated.run(150, demand);
      EXPECT_EQ(simulated.run(100, demand), 0) << demand;
      simulated.run(200, demand, 0.1);
      EXPECT_LE(simulated.run(200, demand, 0.1), 1) << demand;
    }
  }
}

TEST(elastic_rule_solo, computing_workers_stop_at_the_quota_and_waiting_ones_do_not) {
  for (const bool is_declared : {true, false}) {
    workers computing{.cpu_share = 1, .cpus = 5.5, .cpu_bound = is_declared};
    computing.run(100, 1000);
    EXPECT_EQ(computing.largest, 5);
  }
  workers waiting{.cpu_share = 0.01, .cpus = 2};
  waiting.run(100, 1000);
  EXPECT_EQ(waiting.largest, 200);
}

}  // namespace
}  // namespace weft_test
