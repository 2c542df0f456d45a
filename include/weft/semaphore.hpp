// A counting semaphore.
#pragma once

#include <chrono>
#include <cstdint>

#include <weft/clock.hpp>
#include <weft/context.hpp>
#include <weft/detail/count.hpp>
#include <weft/detail/waiter.hpp>
#include <weft/error.hpp>

namespace weft {

// A count of permits. Waiters get their permits in order.
class semaphore {
 public:
  // Throws usage_error if `permits` is negative.
  template <detail::integer Count>
  constexpr explicit semaphore(Count permits) : permits_(checked(permits)) {}
  semaphore(const semaphore&) = delete;
  semaphore& operator=(const semaphore&) = delete;
  ~semaphore() = default;

  // Waits for a permit.
  void acquire() noexcept {
    if (!take(detail::call::may_wait)) static_cast<void>(await({}, detail::never));
  }
  [[nodiscard]] result<void> acquire(const context& ctx) noexcept { return await(ctx, detail::never); }
  [[nodiscard]] bool try_acquire() noexcept { return take(detail::call::stays); }

  template <class Rep, class Period>
  [[nodiscard]] bool try_acquire_for(std::chrono::duration<Rep, Period> timeout) noexcept {
    return try_acquire() || await({}, detail::deadline_after(timeout)).has_value();
  }

  template <class Duration>
  [[nodiscard]] bool try_acquire_until(steady_time<Duration> deadline) noexcept {
    return try_acquire() || await({}, detail::to_nanos(deadline)).has_value();
  }

  // Adds permits. Does not wait. Throws usage_error if `permits` is negative.
  void release() noexcept { give(1); }
  template <detail::integer Count>
  void release(Count permits) {
    give(checked(permits));
  }

 private:
  template <detail::integer Count>
  [[nodiscard]] static constexpr std::int64_t checked(Count permits) {
    return detail::checked_count(permits, "weft: a semaphore's count of permits cannot be negative");
  }

  [[nodiscard]] bool take(detail::call kind) noexcept;
  [[nodiscard]] result<void> await(const context& ctx, detail::nanos deadline) noexcept;
  void give(std::int64_t permits) noexcept;

  detail::biased_lock guard_;
  std::int64_t permits_;
  detail::wait_queue waiters_;
};

}  // namespace weft
