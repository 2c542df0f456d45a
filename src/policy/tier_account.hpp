// One tier's numbers, and the periods over which its policies judge them. It reads no clock and holds no resource.
// Invariant: advance() comes before each change to the counts, so they have been constant since its last call. That
// lets periods end lazily, and a pool needs a timer only for what next_review() names.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>

#include <weft/clock.hpp>
#include <weft/pool_options.hpp>

#include "policy/pool_rules.hpp"

namespace weft::policy {

using detail::nanos;

// Back-to-back periods, and the mean of a level over each.
class period_mean {
 public:
  period_mean(time_limit length, nanos now) noexcept : length_(length.length().count()), start_(now), seen_(now) {}

  [[nodiscard]] nanos end() const noexcept { return detail::saturating_add(start_, length_); }

  // Calls `conclude(mean, end)` for each period that has ended by `now`. `level()` is the level since the last call
  // of either.
  void advance(nanos now, std::invocable auto level, std::invocable<double, nanos> auto conclude) {
    for (int ended = 0; end() <= now; ++ended) {
      // By now every policy has settled on the constant level, so the rest of a long gap can be skipped.
      if (ended == max_catch_up) seen_ = start_ = now - length_ - ((now - start_) % length_);
      const double mean = (area_ + (level() * static_cast<double>(end() - seen_))) / static_cast<double>(length_);
      area_ = 0;
      seen_ = start_ = end();
      conclude(mean, start_);
    }
    area_ += level() * static_cast<double>(now - seen_);
    seen_ = now;
  }

 private:
  static constexpr int max_catch_up = 256;

  nanos length_;
  nanos start_;
  nanos seen_;
  double area_ = 0;
};

// What the periods that have ended ask of the pool.
struct review {
  std::size_t reclaim = 0;       // idle resources to close; the counts already have them as closing
  std::optional<nanos> alarm{};  // the longest wait
  bool alarm_is_new = false;     // the period before had none
};

class tier_account {
 public:
  // `options` must outlive it.
  tier_account(const tier_options& options, nanos now) noexcept;

  // `oldest_waiter` is when the head of the queue arrived, or `never`.
  [[nodiscard]] review advance(nanos now, nanos oldest_waiter = detail::never) noexcept;

  // When a period may end with something to do, if nothing changes until then; `never` if none will.
  [[nodiscard]] nanos next_review() const noexcept;

  void note_wait(nanos length) noexcept { longest_wait_ = std::max(longest_wait_, length); }
  void note_attempt(bool failed) noexcept;
  void resize(std::size_t size) noexcept { counts.size = base_ = size; }
  // The size without its growth.
  [[nodiscard]] std::size_t base() const noexcept { return base_; }

  tier_stats counts;
  std::size_t opening = 0;  // of counts.open: those that the factory is making
  std::size_t closing = 0;  // and those that are being destroyed

 private:
  [[nodiscard]] double idle_ratio() const noexcept;

  const tier_options* options_;
  std::size_t base_;
  nanos seen_;
  period_mean credit_period_;
  period_mean growth_period_;
  period_mean idle_period_;
  period_mean alarm_period_;
  demand demand_;
  std::size_t least_idle_ = 0;  // in this idle period
  nanos longest_wait_ = 0;      // in this alarm period
};

}  // namespace weft::policy
