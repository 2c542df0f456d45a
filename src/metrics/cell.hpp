// The numbers behind one series. They are one row until two CPUs collide on it; from then on each CPU adds to a row
// of its own, and a reader sums the rows. So an uncontended series stays small on any machine. No two rows share a
// cache line, be they of different series.
// Invariants: stripes_ is set at most once. All numbers are relaxed, since they publish nothing.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <string>
#include <vector>

#include <weft/metrics.hpp>

namespace weft::metrics::detail {

class cell {
 public:
  cell(std::string family_name, label_set own_labels, std::vector<double> own_bounds, kind type);
  cell(const cell&) = delete;
  cell& operator=(const cell&) = delete;
  ~cell();

  // Column 0 is a counter's value or a histogram's sum. A histogram's buckets follow.
  void add(std::size_t column, double amount) noexcept;
  [[nodiscard]] double total(std::size_t column) const noexcept;
  [[nodiscard]] distribution observed() const;

  // A gauge uses this alone, since it could not set several rows at once.
  [[nodiscard]] std::atomic<double>& level() noexcept { return first_row_.front().columns.front(); }

  const std::string name;
  const label_set labels;
  const std::vector<double> bounds;

 private:
  static constexpr std::size_t line_columns = 8;
  struct alignas(64) line {
    std::array<std::atomic<double>, line_columns> columns{};
  };

  [[nodiscard]] std::size_t row_lines() const noexcept { return (columns_ + line_columns - 1) / line_columns; }
  [[nodiscard]] std::atomic<double>& at(line* rows, std::size_t row, std::size_t column) const noexcept;
  void spread() noexcept;

  const std::size_t columns_;
  const std::size_t stripe_rows_;  // a power of two
  mutable std::vector<line> first_row_;
  std::atomic<line*> stripes_{nullptr};
};

}  // namespace weft::metrics::detail
