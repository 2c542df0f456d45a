// Ends a tier's periods, and applies the rules to what each has seen.
#include "policy/tier_account.hpp"

#include <utility>

namespace weft::policy {

tier_account::tier_account(const tier_options& options, nanos now) noexcept
    : counts{.size = options.size, .credit = options.credit.base, .max_size = options.max_size},
      options_(&options),
      base_(options.size),
      seen_(now),
      credit_period_(options.credit.period, now),
      growth_period_(options.growth.period, now),
      idle_period_(options.idle.period, now),
      alarm_period_(options.alarm.period, now) {}

double tier_account::idle_ratio() const noexcept {
  if (counts.idle == 0) return 0;
  return static_cast<double>(counts.idle) / static_cast<double>(counts.open - opening - closing);
}

void tier_account::note_attempt(bool failed) noexcept {
  ++demand_.attempts;
  if (failed) ++demand_.failures;
}

review tier_account::advance(nanos now, nanos oldest_waiter) noexcept {
  now = std::max(now, seen_);
  counts.busy_time += static_cast<double>(counts.in_use) * std::chrono::nanoseconds{now - std::exchange(seen_, now)};

  const auto load = [this] { return counts.load(); };
  credit_period_.advance(
      now, load, [this](double mean, nanos) { counts.credit = next_credit(options_->credit, counts.credit, mean); });
  growth_period_.advance(now, load, [this](double mean, nanos) {
    demand_.load = mean;
    counts.size = next_size(*options_, base_, counts.size, std::exchange(demand_, {}));
  });

  review due;
  least_idle_ = std::min(least_idle_, counts.idle);
  const auto idleness = [this] { return idle_ratio(); };
  idle_period_.advance(now, idleness, [&](double mean, nanos) {
    const std::size_t surplus = reclaimable(options_->idle, mean, least_idle_, counts.idle);
    due.reclaim += surplus;
    closing += surplus;
    counts.reclaimed += surplus;
    least_idle_ = counts.idle -= surplus;
  });

  const auto no_level = [] { return 0.0; };
  alarm_period_.advance(now, no_level, [&](double, nanos end) {
    const nanos longest = std::max(std::exchange(longest_wait_, 0), end - oldest_waiter);
    const bool was_alarmed = std::exchange(counts.alarmed, longest > options_->alarm.wait.length().count());
    if (!counts.alarmed) return;
    ++counts.alarms;
    due.alarm = longest;
    due.alarm_is_new |= !was_alarmed;
  });
  return due;
}

nanos tier_account::next_review() const noexcept {
  nanos next = detail::never;
  if (reclaimable(options_->idle, idle_ratio(), counts.idle, counts.idle) > 0) next = idle_period_.end();
  if (counts.waiting > 0 || longest_wait_ > options_->alarm.wait.length().count()) {
    next = std::min(next, alarm_period_.end());
  }
  // More credit, or more room, would serve those that wait.
  if (counts.waiting > 0) next = std::min({next, credit_period_.end(), growth_period_.end()});
  return next;
}

}  // namespace weft::policy
