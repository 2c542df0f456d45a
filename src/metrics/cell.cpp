// A series' rows, and the counter, gauge and histogram that write to them.
#include "metrics/cell.hpp"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <new>
#include <numeric>
#include <utility>

#include "metrics/naming.hpp"
#include "os/log.hpp"

namespace weft::metrics {
namespace detail {
namespace {

std::size_t rows_for_all_cpus() noexcept {
  static const std::size_t rows = std::bit_ceil(static_cast<std::size_t>(std::clamp(get_nprocs_conf(), 2, 256)));
  return rows;
}

}  // namespace

cell::cell(std::string family_name, label_set own_labels, std::vector<double> own_bounds, kind type)
    : name(std::move(family_name)),
      labels(std::move(own_labels)),
      bounds(std::move(own_bounds)),
      columns_(type == kind::histogram ? bounds.size() + 2 : 1),
      stripe_rows_(rows_for_all_cpus()),
      first_row_(row_lines()) {}

cell::~cell() { delete[] stripes_.load(); }

std::atomic<double>& cell::at(line* rows, std::size_t row, std::size_t column) const noexcept {
  return rows[(row * row_lines()) + (column / line_columns)].columns[column % line_columns];
}

void cell::add(std::size_t column, double amount) noexcept {
  // Acquire: pairs with the CAS in spread(), and sees the rows' zeros.
  if (line* const stripes = stripes_.load(std::memory_order_acquire)) {
    const std::size_t row = static_cast<std::size_t>(sched_getcpu()) & (stripe_rows_ - 1);
    at(stripes, row, column).fetch_add(amount, std::memory_order_relaxed);
    return;
  }
  std::atomic<double>& number = at(first_row_.data(), 0, column);
  double seen = number.load(std::memory_order_relaxed);
  if (number.compare_exchange_strong(seen, seen + amount, std::memory_order_relaxed)) return;
  number.fetch_add(amount, std::memory_order_relaxed);
  spread();
}

void cell::spread() noexcept {
  const os::errno_keeper keeper;
  line* const fresh = new (std::nothrow) line[stripe_rows_ * row_lines()];
  line* none = nullptr;
  if (!stripes_.compare_exchange_strong(none, fresh)) delete[] fresh;
}

double cell::total(std::size_t column) const noexcept {
  double sum = at(first_row_.data(), 0, column).load(std::memory_order_relaxed);
  line* const stripes = stripes_.load(std::memory_order_acquire);  // as in add()
  for (std::size_t row = 0; stripes != nullptr && row < stripe_rows_; ++row) {
    sum += at(stripes, row, column).load(std::memory_order_relaxed);
  }
  return sum;
}

distribution cell::observed() const {
  distribution seen{.bounds = bounds, .sum = total(0)};
  for (std::size_t column = 1; column < columns_; ++column) {
    seen.counts.push_back(static_cast<std::uint64_t>(total(column)));
  }
  return seen;
}

}  // namespace detail

std::uint64_t distribution::count() const noexcept { return std::reduce(counts.begin(), counts.end()); }

counter::counter(std::string_view name, std::string_view help, label_set labels)
    : instrument(kind::counter, name, help, std::move(labels), {}) {}

void counter::add(double amount) const {
  if (std::isnan(amount) || amount < 0) detail::reject(state().name, "is a counter, which can only rise; use a gauge");
  state().add(0, amount);
}

double counter::value() const noexcept { return state().total(0); }

gauge::gauge(std::string_view name, std::string_view help, label_set labels)
    : instrument(kind::gauge, name, help, std::move(labels), {}) {}

void gauge::set(double value) const noexcept { state().level().store(value, std::memory_order_relaxed); }
void gauge::add(double amount) const noexcept { state().level().fetch_add(amount, std::memory_order_relaxed); }
double gauge::value() const noexcept { return state().total(0); }

histogram::histogram(std::string_view name, std::string_view help, label_set labels, std::vector<double> bounds)
    : instrument(kind::histogram, name, help, std::move(labels), std::move(bounds)) {}

void histogram::observe(double value) const noexcept {
  if (std::isnan(value)) return;
  const std::vector<double>& bounds = state().bounds;
  state().add(1 + static_cast<std::size_t>(std::ranges::lower_bound(bounds, value) - bounds.begin()), 1);
  state().add(0, value);
}

distribution histogram::value() const { return state().observed(); }

std::vector<double> exponential_bounds(double first, double factor, int count) {
  if (!(first > 0 && factor > 1 && count >= 1 && count <= 1000)) {
    throw usage_error{"weft: exponential_bounds needs a positive start, a factor above 1, and 1 to 1,000 bounds"};
  }
  std::vector<double> bounds{first};
  while (std::cmp_less(bounds.size(), count)) bounds.push_back(bounds.back() * factor);
  return bounds;
}

std::vector<double> latency_bounds() {
  return {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};
}

}  // namespace weft::metrics
