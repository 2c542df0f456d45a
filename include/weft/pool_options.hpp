// The settings of a tiered pool, and what it tells of itself.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <weft/detail/count.hpp>
#include <weft/time_limit.hpp>

namespace weft {

// The kind of work that a request is for. Each has its own share of a pool.
enum class tier { read, write, mixed };

// "read", "write" or "mixed". Throws usage_error for any other value.
[[nodiscard]] std::string_view to_string(tier which);

enum class pool_errc {
  queue_full = 1,  // also equals std::errc::resource_unavailable_try_again
};

[[nodiscard]] std::error_code make_error_code(pool_errc code) noexcept;

// How many resources a tier may have on loan from the others. A tier's load is the mean number of resources that its
// requests hold, borrowed ones too, over its size.
struct credit_policy {
  detail::byte_count base = 2;
  detail::byte_count minimum = 1;
  detail::byte_count maximum = 16;
  // The quota doubles after each period with a load above `high_load`, and halves after one below `low_load`.
  time_limit period = std::chrono::seconds{60};
  double high_load = 0.8;
  double low_load = 0.3;
};

// After each period in which more than `failure_ratio` of its acquisitions timed out or found the queue full, a tier
// grows by `step` of its size, and at least by one. After one with no such failure and a load below `low_load`, it
// takes a step back towards the size that it was given.
struct growth_policy {
  time_limit period = std::chrono::minutes{1};
  double failure_ratio = 0.005;
  double step = 0.25;
  double low_load = 0.3;
};

// After each period in which, on average, more than `ratio` of a tier's resources were idle, it closes `share` of
// those that nobody needed in that period, rounded up, the longest idle first. It leaves `keep` idle ones.
struct idle_policy {
  time_limit period = std::chrono::seconds{30};
  double ratio = 0.5;
  double share = 0.5;
  detail::byte_count keep = 0;
};

// Each period in which a request has been in the queue for longer than `wait` ends with an alarm.
struct alarm_policy {
  time_limit period = std::chrono::seconds{5};
  time_limit wait = std::chrono::milliseconds{50};
};

struct tier_options {
  // The most resources that it has open. With 0 it only borrows.
  detail::byte_count size = 4;
  // How far failures may grow it. Without one, to twice its size.
  std::optional<detail::byte_count> max_size{};
  // The longest that an acquisition takes, in the queue and in the factory together.
  time_limit timeout = std::chrono::seconds{5};
  // The requests that may wait in its degrade queue, with no resource of its own free and none to borrow.
  detail::byte_count queue_limit = 1024;
  // Whom it asks, in this order; it skips itself. Leave out a tier whose resources cannot do its work.
  std::vector<tier> borrows_from{tier::mixed, tier::read, tier::write};
  // The part of its size, rounded down, that may be on loan. The rest is always there for its own requests.
  double lendable = 0.5;
  credit_policy credit{};
  growth_policy growth{};
  idle_policy idle{};
  alarm_policy alarm{};
};

struct pool_alarm {
  std::string pool;
  weft::tier tier;
  std::chrono::nanoseconds longest_wait;
};

struct pool_options {
  // The label of its metrics. Without one it is "pool-1", "pool-2" and so on.
  std::string name{};
  tier_options read{};
  tier_options write{};
  tier_options mixed{};
  // When the factory's context ends. A call may outlast the request that caused it, and then serves a later one.
  time_limit open_timeout = std::chrono::seconds{30};
  // Whether a lease that an exception unwinds discards its resource, which may be halfway through something.
  bool discard_on_exception = true;
  // Runs as a goroutine for each alarm. Without one, the first alarm of a row is a line on standard error.
  std::function<void(const pool_alarm&)> on_alarm{};
};

struct tier_stats {
  // The mean of this over a period is the load that the policies see. It exceeds 1 while a full tier borrows.
  [[nodiscard]] double load() const noexcept {
    return static_cast<double>(in_use) / static_cast<double>(size == 0 ? 1 : size);
  }

  std::size_t size = 0;      // growth included
  std::size_t open = 0;      // its resources, with those being opened or closed
  std::size_t idle = 0;      // those of them that are ready for use
  std::size_t lent = 0;      // those of them that other tiers hold
  std::size_t in_use = 0;    // what its requests hold, or are waiting for the factory to make
  std::size_t borrowed = 0;  // the part of that which is other tiers'
  std::size_t credit = 0;    // the quota for `borrowed`
  std::size_t waiting = 0;   // in the degrade queue
  bool alarmed = false;      // the last alarm period ended with an alarm

  // As in its options.
  std::optional<std::size_t> max_size{};

  // Totals since the pool was made.
  std::uint64_t acquired = 0;
  std::uint64_t timed_out = 0;
  std::uint64_t rejected = 0;  // the queue was full
  std::uint64_t borrows = 0;
  std::uint64_t open_failures = 0;
  std::uint64_t discarded = 0;
  std::uint64_t reclaimed = 0;
  std::uint64_t alarms = 0;
  // The integral of in_use. Its rise between two readings, over their distance and the size, is the mean load.
  std::chrono::duration<double> busy_time{};
};

}  // namespace weft

template <>
struct std::is_error_code_enum<weft::pool_errc> : std::true_type {};
