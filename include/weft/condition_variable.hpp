// A condition variable for weft::mutex.
#pragma once

#include <chrono>
#include <concepts>
#include <condition_variable>
#include <mutex>
#include <utility>

#include <weft/clock.hpp>
#include <weft/context.hpp>
#include <weft/detail/waitable.hpp>
#include <weft/error.hpp>
#include <weft/mutex.hpp>

namespace weft {

// As std::condition_variable, but it never wakes spuriously and wakes its waiters in order. Every wait returns with
// the lock held, and throws usage_error if it was not held.
class condition_variable {
 public:
  using lock_type = std::unique_lock<mutex>;

  constexpr condition_variable() noexcept = default;
  condition_variable(const condition_variable&) = delete;
  condition_variable& operator=(const condition_variable&) = delete;
  ~condition_variable() { detail::await_withdrawals(guard_, waiters_); }

  void notify_one() noexcept;
  void notify_all() noexcept;

  void wait(lock_type& lock) { static_cast<void>(await(lock, {}, detail::never)); }

  template <std::predicate Predicate>
  void wait(lock_type& lock, Predicate done) {
    while (!done()) wait(lock);
  }

  [[nodiscard]] result<void> wait(const context& ctx, lock_type& lock) { return await(lock, ctx, detail::never); }

  template <std::predicate Predicate>
  [[nodiscard]] result<void> wait(const context& ctx, lock_type& lock, Predicate done) {
    if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
    while (!done()) {
      if (result<void> woken = wait(ctx, lock); !woken) return woken;
    }
    return {};
  }

  // A deadline on another clock is converted when the wait starts.
  template <class Clock, class Duration>
  std::cv_status wait_until(lock_type& lock, std::chrono::time_point<Clock, Duration> deadline) {
    return await(lock, {}, to_steady(deadline)) ? std::cv_status::no_timeout : std::cv_status::timeout;
  }

  template <class Clock, class Duration, std::predicate Predicate>
  bool wait_until(lock_type& lock, std::chrono::time_point<Clock, Duration> deadline, Predicate done) {
    while (!done()) {
      if (wait_until(lock, deadline) == std::cv_status::timeout) return done();
    }
    return true;
  }

  template <class Rep, class Period>
  std::cv_status wait_for(lock_type& lock, std::chrono::duration<Rep, Period> timeout) {
    return wait_until(lock, after(timeout));
  }

  template <class Rep, class Period, std::predicate Predicate>
  bool wait_for(lock_type& lock, std::chrono::duration<Rep, Period> timeout, Predicate done) {
    return wait_until(lock, after(timeout), std::move(done));
  }

 private:
  template <class Rep, class Period>
  [[nodiscard]] static time_point after(std::chrono::duration<Rep, Period> timeout) noexcept {
    return time_point{std::chrono::nanoseconds{detail::deadline_after(timeout)}};
  }

  template <class Clock, class Duration>
  [[nodiscard]] static detail::nanos to_steady(std::chrono::time_point<Clock, Duration> deadline) {
    if constexpr (std::same_as<Clock, std::chrono::steady_clock>) {
      return detail::to_nanos(deadline);
    } else {
      using wide = std::chrono::duration<long double, std::nano>;
      return detail::deadline_after(wide{deadline.time_since_epoch()} - wide{Clock::now().time_since_epoch()});
    }
  }

  [[nodiscard]] result<void> await(lock_type& lock, const context& ctx, detail::nanos deadline);

  detail::biased_lock guard_;
  detail::wait_queue waiters_;
};

}  // namespace weft
