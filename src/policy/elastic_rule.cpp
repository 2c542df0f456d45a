// The rule of elastic sizing.
//
// It settles because growth needs an own load above `add_above`, release needs one far below it, and no release is
// made that would bring the load halfway back up.
#include "policy/elastic_rule.hpp"

#include <algorithm>
#include <cmath>

#include "policy/settings_check.hpp"

namespace weft::policy {
namespace {

// So that a sum such as ten times 0.1 counts as whole, and a mean of equal figures as equal to them.
constexpr double rounding = 1e-9;

double as_ratio(double value) noexcept { return value > 0 ? std::min(value, 1.0) : 0; }

int whole(double count) noexcept { return static_cast<int>(std::min(count + rounding, 1e9)); }

// Adds `newest` to the window, and returns the weighted mean.
double slide(std::vector<double>& window, int length, double newest) {
  window.push_back(newest);
  if (std::ssize(window) > length) window.erase(window.begin());
  double sum = 0;
  double weights = 0;
  for (const double value : window) {
    sum = sum / 2 + value;
    weights = weights / 2 + 1;
  }
  return sum / weights;
}

// A size above this is cut at once.
int hard_cap(const elastic_options& options, const period_figures& seen) noexcept {
  const int cap = std::min(options.maximum.value_or(seen.most), seen.most);
  return std::max(seen.cpu_bound ? std::min(cap, whole(seen.cpus)) : cap, 1);
}

// The workers with which the process, at its present use of CPU for each busy one, would just fill its quota.
int affordable(const period_figures& seen) noexcept {
  return whole(seen.cpus * std::max(seen.busy_workers / std::max(seen.process_cpu, rounding), 1.0));
}

int growth(const elastic_options& options, int workers, double own_load) noexcept {
  if (own_load > options.double_above) return std::max(workers, 1);
  return own_load > options.add_above ? std::max(whole(workers * options.add_share), 1) : 0;
}

// Workers hold memory, so the limit on memory bounds their release too.
int release(const release_limits& limits, int workers, double& owed) noexcept {
  const double due = workers * std::min(limits.most_workers, 1 - limits.least_memory_kept);
  owed = due >= 1 ? due : owed + due;
  const int count = whole(owed);
  if (count != 0) owed = 0;
  return count;
}

}  // namespace

void check(const elastic_options& options, std::string_view name, int most) {
  const settings_check require{"elastic sizing of", name};
  require(options.minimum >= 1, "minimum must be at least 1");
  require(options.minimum <= options.maximum.value_or(options.minimum), "minimum cannot be above maximum");
  require(options.minimum <= most, "minimum cannot be above the " + std::to_string(most) + " workers that it can have");
  require(options.period.length() >= std::chrono::milliseconds{1}, "period must be at least a millisecond");
  for (const double weight : {options.weights.cpu, options.weights.io_wait, options.weights.dirty}) {
    require(weight >= 0 && std::isfinite(weight), "weights must be finite, and cannot be negative");
  }
  require(options.weights.cpu + options.weights.io_wait + options.weights.dirty >= options.grow_at,
          "weights must add up to grow_at or more, or it could never grow");
  require(options.window >= 1 && options.window <= 64, "window must be from 1 to 64");
  require(options.release_at >= 0 && options.release_at < options.grow_at && options.grow_at <= 1,
          "release_at must be below grow_at, and both from 0 to 1");
  require(options.release_at < options.add_above && options.add_above <= options.double_above,
          "add_above must be above release_at, and at most double_above");
  require(is_fraction(options.add_share), "add_share must be from 0 to 1");
  require(options.calm_periods >= 1, "calm_periods must be at least 1");
  for (const release_limits& limits : {options.release, options.release_under_pressure}) {
    require(is_fraction(limits.most_workers) && is_fraction(limits.least_memory_kept),
            "most_workers and least_memory_kept must be from 0 to 1");
  }
  require(options.pressure_use > 0 && options.pressure_stall > 0, "pressure_use and pressure_stall must be above 0");
}

// Measured against all the machine's CPUs, a small group that is saturated would never show.
double load_index(const load_weights& weights, const period_figures& seen) noexcept {
  const double workers = std::max(seen.workers, 1);
  const double cpu = seen.system_cpu / std::min(seen.cpus, workers);
  const double io_wait = std::max(seen.io_wait, (seen.busy_workers - seen.system_cpu) / workers);
  return as_ratio(weights.cpu * as_ratio(cpu) + weights.io_wait * as_ratio(io_wait) +
                  weights.dirty * as_ratio(seen.dirty_ratio));
}

sizing decide(const elastic_options& options, sizing_history history, const period_figures& seen) {
  const int most = hard_cap(options, seen);
  const int least = std::min(options.minimum, most);
  const double present = std::max(seen.workers, 1);
  const double mean_busy = slide(history.busy_workers, options.window, seen.busy_workers);
  sizing made{
      .workers = seen.workers,
      .cap = std::clamp(std::max(affordable(seen), seen.workers), least, most),
      .index = slide(history.indexes, options.window, load_index(options.weights, seen)),
      .own_load = as_ratio(seen.busy_workers / present),
      .memory_pressure = seen.memory_use >= options.pressure_use || seen.memory_stall >= options.pressure_stall};

  // Idle workers are given back even while others keep the system busy.
  const bool is_calm = std::min(made.index, mean_busy / present) <= options.release_at + rounding;
  history.calm_periods = is_calm ? std::min(history.calm_periods + 1, options.calm_periods) : 0;

  if (made.memory_pressure) {
    made.workers -= release(options.release_under_pressure, seen.workers, history.owed);
    made.memory_kept = options.release_under_pressure.least_memory_kept;
  } else if (history.calm_periods == options.calm_periods) {
    const double needed = std::ceil(mean_busy / ((options.release_at + options.add_above) / 2));
    const int spare = std::max(seen.workers - whole(needed), 0);
    made.workers -= std::min(release(options.release, seen.workers, history.owed), spare);
    if (made.workers < seen.workers && seen.workers > least) made.memory_kept = options.release.least_memory_kept;
  } else {
    history.owed = 0;
    if (made.index + rounding >= options.grow_at) {
      made.workers += std::min(growth(options, seen.workers, made.own_load), made.cap - seen.workers);
    }
  }
  made.workers = std::clamp(made.workers, least, most);
  made.next = std::move(history);
  return made;
}

}  // namespace weft::policy
