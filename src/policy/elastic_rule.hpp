// What elastic sizing decides: a pure function of the options, of what it remembers, and of one period's figures.
#pragma once

#include <string_view>
#include <vector>

#include <weft/elastic.hpp>

namespace weft::policy {

// Rates are means over the period: CPU use is in CPUs, and waits are parts of the period.
struct period_figures {
  int workers = 1;
  int most = 1024;
  bool cpu_bound = false;
  double busy_workers = 0;

  double cpus = 1;  // what the quota and the affinity mask allow
  double system_cpu = 0;
  double process_cpu = 0;
  double io_wait = 0;
  double dirty_ratio = 0;
  double memory_use = 0;
  double memory_stall = 0;
};

struct sizing_history {
  // The window, with the newest last.
  std::vector<double> indexes{};
  std::vector<double> busy_workers{};
  int calm_periods = 0;
  double owed = 0;  // the part of a worker that is due for release
};

struct sizing {
  int workers;
  int cap;
  double index;
  double own_load;
  bool memory_pressure;
  double memory_kept = 1;
  sizing_history next{};
};

// Throws usage_error, naming the setting, if one is impossible for a target that can have `most` workers.
void check(const elastic_options& options, std::string_view name, int most);

// Of one period alone.
[[nodiscard]] double load_index(const load_weights& weights, const period_figures& seen) noexcept;

[[nodiscard]] sizing decide(const elastic_options& options, sizing_history history, const period_figures& seen);

}  // namespace weft::policy
