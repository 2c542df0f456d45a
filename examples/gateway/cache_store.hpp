// Keys and values in Redis, behind a tiered pool. No failure leaves it: a value that cannot be had in time is missing.
#pragma once

#include <atomic>
#include <chrono>
#include <initializer_list>
#include <string>
#include <string_view>

#include <weft/metrics.hpp>
#include <weft/pool.hpp>
#include <weft/wait_group.hpp>

#include "config.hpp"
#include "log.hpp"
#include "redis.hpp"

namespace gateway {

// Look-ups, stores and removals each have a tier, so that large values on their way in do not delay look-ups. After a
// few failures in a row, look-ups and stores skip Redis for a second, so that a slow one does not delay every request.
// Any goroutine may use it.
class cache_store {
 public:
  explicit cache_store(const cache_config& settings);
  cache_store(const cache_store&) = delete;
  cache_store& operator=(const cache_store&) = delete;
  // Waits for the stores that are under way.
  ~cache_store() { stores_.wait(); }

  // Empty if it is missing. This and erase() wait for the configured time-out at most.
  [[nodiscard]] std::string get(std::string_view key);
  void erase(std::string_view key);
  // Does not wait.
  void put(std::string key, std::string value, std::chrono::seconds lifetime);

 private:
  [[nodiscard]] bool is_resting() const noexcept { return weft::now() < rests_until_.load(); }
  std::string command(weft::tier which, std::initializer_list<std::string_view> words);

  weft::time_limit timeout_;
  weft::pool<redis_connection> connections_;
  weft::wait_group stores_;
  std::atomic<int> failures_in_a_row_{0};
  std::atomic<weft::time_point> rests_until_{};
  weft::metrics::counter failures_{"gateway_cache_failures_total", "Redis commands that failed or took too long."};
  sparse_log log_;
};

}  // namespace gateway
