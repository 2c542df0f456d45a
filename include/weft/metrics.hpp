// Counters, gauges and histograms with labels, and the process's one registry of them, in Prometheus's model.
//
// A metric's name matches [a-zA-Z_:][a-zA-Z0-9_:]*; by convention a counter's ends in _total. A label's name matches
// [a-zA-Z_][a-zA-Z0-9_]* and does not start with two underscores. Help and label values are any text: bytes that are
// not UTF-8 become U+FFFD, and a label with an empty value is the same as none.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <weft/error.hpp>

namespace weft::metrics {

enum class kind { counter, gauge, histogram };

struct label {
  std::string name;
  std::string value;

  bool operator==(const label&) const = default;
};

// Their order does not matter.
using label_set = std::vector<label>;

// What a histogram has seen.
struct distribution {
  // The buckets' inclusive upper bounds: finite and rising.
  std::vector<double> bounds{};
  // One count for each bucket alone, not cumulative, and a last one for all above the highest bound.
  std::vector<std::uint64_t> counts{};
  double sum = 0;

  // The number of observations.
  [[nodiscard]] std::uint64_t count() const noexcept;
};

struct series {
  label_set labels{};       // sorted by name
  double value = 0;         // of a counter or a gauge
  distribution observed{};  // of a histogram
};

// All the series that have one name.
struct family {
  std::string name{};
  std::string help{};
  metrics::kind kind = metrics::kind::gauge;
  std::vector<metrics::series> series{};  // sorted by their labels, and no two with the same
};

namespace detail {

class cell;
class family_table;
struct source;

// `text` with U+FFFD for each byte that is not part of well-formed UTF-8.
[[nodiscard]] std::string valid_utf8(std::string_view text);

// What counter, gauge and histogram share. Each is a copyable handle to a series, which any goroutine or thread may
// use, and no call on it parks. The same name and labels give the same series, which stays when its handles go.
class instrument {
 public:
  instrument(const instrument&) noexcept = default;
  instrument& operator=(const instrument&) noexcept = default;
  ~instrument() = default;

  // Takes the series out of the registry, for labels that will not come again. Its handles stay safe to use.
  void remove() const;

 protected:
  instrument(kind type, std::string_view name, std::string_view help, label_set labels, std::vector<double> bounds);

  [[nodiscard]] cell& state() const noexcept { return *cell_; }

 private:
  std::shared_ptr<cell> cell_;
};

}  // namespace detail

// A total that only rises. Once two CPUs have collided on it, each adds to a cache line of its own.
class counter : public detail::instrument {
 public:
  // Throws usage_error for a bad name or label, or if the name is that of another kind of metric.
  counter(std::string_view name, std::string_view help, label_set labels = {});

  // Throws usage_error if `amount` is negative or NaN.
  void add(double amount = 1) const;
  [[nodiscard]] double value() const noexcept;
};

// A value that goes up and down.
class gauge : public detail::instrument {
 public:
  // Throws usage_error as counter's constructor does.
  gauge(std::string_view name, std::string_view help, label_set labels = {});

  void set(double value) const noexcept;
  void add(double amount) const noexcept;
  [[nodiscard]] double value() const noexcept;
};

// `count` bounds, from `first`, each `factor` times the one before. Throws usage_error unless `first` is positive,
// `factor` is above 1 and `count` is from 1 to 1,000.
[[nodiscard]] std::vector<double> exponential_bounds(double first, double factor, int count);

// Bounds for durations in seconds: 1, 2.5 and 5 times each power of ten, from 100 us to 10 s.
[[nodiscard]] std::vector<double> latency_bounds();

// Counts observations in buckets. It spreads over cache lines as a counter does.
class histogram : public detail::instrument {
 public:
  // Throws usage_error as counter's constructor does, for a label named "le", for bounds that are not finite and
  // rising, and if the series exists with other bounds.
  histogram(std::string_view name, std::string_view help, label_set labels = {},
            std::vector<double> bounds = latency_bounds());

  // NaN is ignored, since it would spoil the sum for good.
  void observe(double value) const noexcept;

  // In seconds.
  template <class Rep, class Period>
  void observe(std::chrono::duration<Rep, Period> length) const noexcept {
    observe(std::chrono::duration<double>{length}.count());
  }

  [[nodiscard]] distribution value() const;
};

// Where a collector puts its samples. Those with the same name and labels, from anywhere, are added together.
// Each call throws usage_error as the constructor of the same name does.
class report {
 public:
  explicit report(detail::family_table& table) noexcept : table_(&table) {}

  void counter(std::string_view name, std::string_view help, label_set labels, double value);
  void gauge(std::string_view name, std::string_view help, label_set labels, double value);
  void histogram(std::string_view name, std::string_view help, label_set labels, distribution observed);

 private:
  detail::family_table* table_;
};

// Reports numbers that are kept elsewhere, and so costs nothing until someone gathers. Move-only.
class collector {
 public:
  // Reports nothing.
  collector() noexcept = default;

  // Each gather() calls `callback`, one call at a time; it may wait. Throws usage_error if it is empty.
  [[nodiscard]] explicit collector(std::function<void(report&)> callback);

  collector(collector&&) noexcept = default;
  // These two wait for a call in progress, so the caller must not hold a lock that the callback takes.
  collector& operator=(collector&& other) noexcept;
  ~collector();

 private:
  std::shared_ptr<detail::source> source_;
};

// Every family, sorted by name. Waits for the collectors, and passes on what one of them throws.
[[nodiscard]] std::vector<family> gather();

// The Content-Type of prometheus_text().
inline constexpr std::string_view prometheus_content_type = "text/plain; version=0.0.4; charset=utf-8";

// What gather() returned, in Prometheus's text format. Without an argument it gathers first.
[[nodiscard]] std::string prometheus_text(const std::vector<family>& families = gather());

}  // namespace weft::metrics
