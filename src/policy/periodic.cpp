// Waits with absolute deadlines. The count of all misses is relaxed: it is only a statistic.
#include <algorithm>
#include <atomic>

#include <weft/exclusive.hpp>
#include <weft/timer.hpp>

namespace weft {
namespace {

constinit std::atomic<std::uint64_t> all_misses{0};

}  // namespace

periodic::periodic(detail::nanos period) : period_(period), deadline_(detail::clock_now()) {
  if (period == 0) detail::throw_usage_error("weft: a periodic's period must be positive");
}

result<std::uint64_t> periodic::wait(const context& ctx) noexcept {
  const detail::nanos passed = std::max<detail::nanos>(detail::clock_now() - deadline_ - 1, 0) / period_;
  const detail::nanos next = detail::saturating_add(deadline_ + passed * period_, period_);
  if (const result<void> slept = detail::sleep_until(ctx, std::min(next, detail::far_off)); !slept) {
    return std::unexpected{slept.error()};
  }
  deadline_ = next;
  const auto missed = static_cast<std::uint64_t>(passed);
  misses_ += missed;
  if (missed != 0) all_misses.fetch_add(missed, std::memory_order_relaxed);
  return missed;
}

std::uint64_t detail::periodic_misses() noexcept { return all_misses.load(std::memory_order_relaxed); }

}  // namespace weft
