// Elastic sizing of a pool's tier. It is apart, so that a program that sizes only groups links no pool.
#include <algorithm>

#include <weft/elastic.hpp>
#include <weft/pool.hpp>

#include "policy/pool_rules.hpp"

namespace weft {
namespace {

// With no limit at all, a slow server would be sent ever more connections.
constexpr std::size_t default_growth = 16;

int as_int(std::size_t count) noexcept { return static_cast<int>(std::min(count, policy::max_tier_size)); }

elastic_target target_for(pool_base& pool, tier which, const elastic_options& options) {
  const tier_stats first = pool.stats(which);
  const int grown = std::max(as_int(default_growth * std::max<std::size_t>(first.size, 1)), options.minimum);
  const int most = first.max_size ? as_int(*first.max_size) : options.maximum.value_or(grown);
  const auto load = [&pool, which, most] {
    const tier_stats seen = pool.stats(which);
    return worker_load{.workers = as_int(seen.size), .busy_time = seen.busy_time, .most = most};
  };
  return {.name = pool.name() + "/" + std::string{to_string(which)}, .load = load, .resize = [&pool, which](int size) {
            pool.resize(which, size);
          }};
}

}  // namespace

elastic::elastic(pool_base& pool, tier which, const elastic_options& options)
    : elastic(target_for(pool, which, options), options) {}

}  // namespace weft
