// A pool's decisions. Each is a pure function: it reads no clock and changes nothing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <weft/pool_options.hpp>

namespace weft::policy {

inline constexpr std::array all_tiers{tier::read, tier::write, tier::mixed};

// Low enough that no arithmetic on sizes overflows.
inline constexpr std::size_t max_tier_size = 1'000'000'000;

[[nodiscard]] constexpr std::size_t index_of(tier which) noexcept { return static_cast<std::size_t>(which); }

[[nodiscard]] const tier_options& options_of(const pool_options& options, tier which) noexcept;

// Throws usage_error, naming the pool and the setting, if one is impossible.
void check_pool_options(const pool_options& options);

// How many of a tier's places are taken, by its own requests or on loan.
[[nodiscard]] constexpr std::size_t occupied(const tier_stats& counts) noexcept {
  return counts.in_use - counts.borrowed + counts.lent;
}

// The tier that has a place for a request of `asker`; nothing if the request must wait.
[[nodiscard]] std::optional<tier> choose_owner(const pool_options& options,
                                               const std::array<const tier_stats*, 3>& tiers, tier asker) noexcept;

// The quota after a period with this mean load.
[[nodiscard]] std::size_t next_credit(const credit_policy& policy, std::size_t credit, double load) noexcept;

struct demand {
  std::uint64_t attempts = 0;
  std::uint64_t failures = 0;
  double load = 0;
};

// The size after a period with this demand, for a tier that was given the size `base`.
[[nodiscard]] std::size_t next_size(const tier_options& options, std::size_t base, std::size_t size,
                                    const demand& seen) noexcept;

// How many of `idle` resources to close after a period in which `unneeded` were idle throughout.
[[nodiscard]] std::size_t reclaimable(const idle_policy& policy, double idle_ratio, std::size_t unneeded,
                                      std::size_t idle) noexcept;

}  // namespace weft::policy
