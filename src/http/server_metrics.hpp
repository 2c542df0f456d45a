// A server's requests, counted by route and status in the process's metrics.
//
// Invariant: an entry never changes once it is in a list, and none is removed. Two for one route and status are
// harmless, since they share their series.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <string>
#include <string_view>

namespace weft::http {

// Any goroutine may use it, and none parks.
class server_metrics {
 public:
  explicit server_metrics(std::string server_name) noexcept : server_name_(std::move(server_name)) {}
  server_metrics(const server_metrics&) = delete;
  server_metrics& operator=(const server_metrics&) = delete;
  ~server_metrics();

  void count(std::string_view route, int status, std::chrono::nanoseconds duration) const;

 private:
  struct entry;

  [[nodiscard]] const entry& entry_for(std::string_view route, int status) const;

  const std::string server_name_;
  mutable std::array<std::atomic<const entry*>, 256> lists_{};
};

}  // namespace weft::http
