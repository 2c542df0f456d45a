// A pool's decisions, and the checks of its settings.
#include "policy/pool_rules.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "policy/settings_check.hpp"

namespace weft::policy {
namespace {

// `fraction` of `whole`, where the product's rounding error must not cost or add one.
double part(double fraction, std::size_t whole) noexcept {
  return std::round(fraction * static_cast<double>(whole) * 1e6) / 1e6;
}

void check_tier(const settings_check& check, const tier_options& options) {
  check(options.size <= max_tier_size, "size is above 1,000,000,000");
  check(options.size <= options.max_size.value_or(options.size), "size is above max_size");
  check(is_fraction(options.lendable), "lendable is not from 0 to 1");
  check(std::ranges::all_of(options.borrows_from, [](tier each) { return index_of(each) < all_tiers.size(); }),
        "borrows_from has a value that is not a tier");

  const credit_policy& credit = options.credit;
  check(credit.minimum <= credit.maximum, "credit.minimum is above credit.maximum");
  check(credit.base >= credit.minimum, "credit.base is below credit.minimum");
  check(credit.base <= credit.maximum, "credit.base is above credit.maximum");
  check(credit.low_load >= 0 && credit.low_load <= credit.high_load,
        "credit.low_load is not from 0 to credit.high_load");
  check(credit.period.length().count() > 0, "credit.period is not positive");

  check(is_fraction(options.growth.failure_ratio), "growth.failure_ratio is not from 0 to 1");
  check(options.growth.step >= 0 && options.growth.step <= 1000, "growth.step is not from 0 to 1,000");
  check(is_fraction(options.growth.low_load), "growth.low_load is not from 0 to 1");
  check(options.growth.period.length().count() > 0, "growth.period is not positive");

  check(is_fraction(options.idle.ratio), "idle.ratio is not from 0 to 1");
  check(is_fraction(options.idle.share), "idle.share is not from 0 to 1");
  check(options.idle.period.length().count() > 0, "idle.period is not positive");
  check(options.alarm.period.length().count() > 0, "alarm.period is not positive");
  check(options.timeout.length().count() > 0, "timeout is not positive; for no queueing, set queue_limit to 0");
}

}  // namespace

const tier_options& options_of(const pool_options& options, tier which) noexcept {
  if (which == tier::read) return options.read;
  return which == tier::write ? options.write : options.mixed;
}

void check_pool_options(const pool_options& options) {
  for (const tier which : all_tiers) {
    check_tier({"pool", options.name, std::string{to_string(which)} + '.'}, options_of(options, which));
  }
  const settings_check check{"pool", options.name};
  check(options.read.size + options.write.size + options.mixed.size > 0, "every tier's size is 0");
  check(options.open_timeout.length().count() > 0, "open_timeout is not positive");
}

std::optional<tier> choose_owner(const pool_options& options, const std::array<const tier_stats*, 3>& tiers,
                                 tier asker) noexcept {
  const tier_stats& own = *tiers[index_of(asker)];
  if (occupied(own) < own.size) return asker;
  if (own.borrowed >= own.credit) return std::nullopt;
  for (const tier lender : options_of(options, asker).borrows_from) {
    const tier_stats& other = *tiers[index_of(lender)];
    const bool may_lend = static_cast<double>(other.lent + 1) <= part(options_of(options, lender).lendable, other.size);
    if (may_lend && occupied(other) < other.size && other.waiting == 0) return lender;
  }
  return std::nullopt;
}

std::size_t next_credit(const credit_policy& policy, std::size_t credit, double load) noexcept {
  if (load > policy.high_load) credit = std::max<std::size_t>(2 * credit, 1);
  if (load < policy.low_load) credit /= 2;
  return std::clamp<std::size_t>(credit, policy.minimum, policy.maximum);
}

std::size_t next_size(const tier_options& options, std::size_t base, std::size_t size, const demand& seen) noexcept {
  const growth_policy& policy = options.growth;
  const std::size_t step = std::max<std::size_t>(static_cast<std::size_t>(part(policy.step, size)), 1);
  if (static_cast<double>(seen.failures) > part(policy.failure_ratio, seen.attempts)) {
    return std::min<std::size_t>({size + step, options.max_size.value_or(2 * base), max_tier_size});
  }
  return seen.failures == 0 && seen.load < policy.low_load ? size - std::min(step, size - base) : size;
}

std::size_t reclaimable(const idle_policy& policy, double idle_ratio, std::size_t unneeded, std::size_t idle) noexcept {
  if (idle_ratio <= policy.ratio || idle <= policy.keep) return 0;
  return std::min(static_cast<std::size_t>(std::ceil(part(policy.share, unneeded))), idle - policy.keep);
}

}  // namespace weft::policy
