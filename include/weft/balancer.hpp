// Spreads work over weighted back ends, and keeps it off those that fail.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <weft/detail/count.hpp>
#include <weft/metrics.hpp>
#include <weft/time_limit.hpp>

namespace weft {

struct backend {
  // Usually its address. It is the label of its metrics.
  std::string name;
  // Its share of the work is this over the sum of the weights. From 0, which is none at all, to 1,000,000.
  detail::byte_count weight = 1;
};

struct balancer_options {
  // The label of its metrics. Without one it is "balancer-1", "balancer-2" and so on.
  std::string name{};
  // This many failures within `failure_period` of the first eject a back end. With 0, none do.
  detail::byte_count max_failures = 1;
  time_limit failure_period = std::chrono::seconds{10};
  // After this long, an ejected back end gets one attempt as a probe. Success brings it back; failure doubles the
  // time, up to `max_ejection`.
  time_limit ejection = std::chrono::seconds{1};
  time_limit max_ejection = std::chrono::seconds{10};
};

struct backend_stats {
  std::string name{};
  std::size_t weight = 0;
  // A failure lowers it by weight / max_failures. Unless it is ejected, each later pick, of any back end, restores 1%
  // and at least 1.
  std::size_t effective_weight = 0;
  bool ejected = false;

  // Totals since the balancer was made.
  std::uint64_t attempts = 0;
  std::uint64_t failures = 0;
  std::uint64_t ejections = 0;
};

namespace detail {

struct balancer_state;

// A choice of a back end, and the state that it was in.
struct backend_pick {
  std::size_t index = 0;
  std::uint64_t epoch = 0;
  bool is_probe = false;
  bool was_ejected = false;
};

}  // namespace detail

// Smooth weighted round-robin, as in nginx: weights 5, 1 and 1 give a a b a c a a. When only ejected back ends are
// left, they are used all the same. Any goroutine or thread may call it; a call waits only for the balancer's lock.
class balancer {
 public:
  // One piece of work, and the back end that it is to go to. It is move-only, and may outlive its balancer.
  class attempt {
   public:
    attempt(attempt&&) noexcept = default;
    attempt& operator=(attempt&&) noexcept = default;
    attempt(const attempt&) = delete;
    attempt& operator=(const attempt&) = delete;
    ~attempt() = default;

    // The back end's position in the list that the balancer was given.
    [[nodiscard]] std::size_t index() const noexcept { return pick_.index; }

    // Whether it is to find out if an ejected back end has recovered.
    [[nodiscard]] bool is_probe() const noexcept { return pick_.is_probe; }

    // Say how the back end did; only the first word on each counts. Call neither if the outcome says nothing about
    // it, as when the caller cancels.
    void succeeded() noexcept { conclude(true); }
    void failed() noexcept { conclude(false); }

    // Moves on to a back end that this attempt has not had. False, with no change, if there is none.
    [[nodiscard]] bool try_another();

   private:
    friend balancer;

    explicit attempt(std::shared_ptr<detail::balancer_state> state);
    void conclude(bool succeeded) noexcept;

    std::shared_ptr<detail::balancer_state> state_;
    detail::backend_pick pick_;
    bool is_concluded_ = false;
    std::vector<bool> tried_;  // empty until the first try_another()
  };

  // Throws usage_error, naming the setting, if one is impossible, two back ends have one name, or none has any weight.
  explicit balancer(const std::vector<backend>& backends, balancer_options options = {});
  balancer(const balancer&) = delete;
  balancer& operator=(const balancer&) = delete;
  ~balancer() = default;

  // Takes time in proportion to the number of back ends.
  [[nodiscard]] attempt pick() { return attempt{state_}; }

  // A weight of 0 drains a back end. Throws usage_error as the constructor does, and for an index out of range.
  void set_weight(detail::byte_count index, detail::byte_count weight);

  // In the order of the back ends.
  [[nodiscard]] std::vector<backend_stats> stats() const;
  [[nodiscard]] const std::string& name() const noexcept;

 private:
  std::shared_ptr<detail::balancer_state> state_;
  metrics::collector reporter_;
};

}  // namespace weft
