// Smooth weighted round-robin with failure counts, ejection and recovery. It reads no clock and takes no lock.
//
// At each pick every candidate's score rises by its effective weight, and the highest wins and pays back the sum.
// Invariants: some back end has a weight. A back end's epoch changes when it is ejected or comes back, so that the
// outcome of an attempt from before says nothing about it now.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <weft/balancer.hpp>
#include <weft/clock.hpp>

namespace weft::policy {

class rotation {
 public:
  // Both throw usage_error for an impossible setting, and then change nothing.
  rotation(const std::vector<backend>& backends, balancer_options options);
  void set_weight(std::size_t index, std::size_t weight);

  // `excluded` is empty, or has a flag for each back end. Nothing if it leaves none with a weight.
  [[nodiscard]] std::optional<detail::backend_pick> pick(detail::nanos now,
                                                         const std::vector<bool>& excluded = {}) noexcept;

  // It changes nothing unless the pick was of an ejected back end.
  void succeeded(const detail::backend_pick& picked) noexcept;
  void failed(const detail::backend_pick& picked, detail::nanos now) noexcept;

  [[nodiscard]] std::vector<backend_stats> stats() const;
  [[nodiscard]] std::size_t size() const noexcept { return members_.size(); }
  [[nodiscard]] const std::string& name() const noexcept { return options_.name; }

 private:
  struct member : backend_stats {
    std::int64_t score = 0;
    std::uint64_t epoch = 0;
    std::size_t recent_failures = 0;
    detail::nanos failures_expire = 0;
    detail::nanos ejection = 0;  // the time between probes
    detail::nanos next_probe = 0;
  };

  void restart_round() noexcept;
  [[nodiscard]] member* take_turn(bool among_ejected, const std::vector<bool>& excluded) noexcept;
  [[nodiscard]] member* take_probe(detail::nanos now) noexcept;

  balancer_options options_;
  std::vector<member> members_;
};

}  // namespace weft::policy
