// Sleeping, timers, tickers and delayed calls.
#pragma once

#include <chrono>
#include <optional>
#include <type_traits>
#include <utility>

#include <weft/chan.hpp>
#include <weft/clock.hpp>
#include <weft/context.hpp>
#include <weft/detail/shared.hpp>
#include <weft/detail/spawn.hpp>
#include <weft/error.hpp>

namespace weft {
namespace detail {

// With no delay it reads no clock, and gives a time that is long past.
template <class Rep, class Period>
[[nodiscard]] nanos deadline_or_now(std::chrono::duration<Rep, Period> delay) noexcept {
  return to_nanos(delay) == 0 ? 0 : deadline_after(delay);
}

void sleep_until(nanos deadline) noexcept;
[[nodiscard]] result<void> sleep_until(const context& ctx, nanos deadline) noexcept;

// What timer and ticker share: a channel that the clock sends on. It lives until its last handle goes.
class clock_channel {
 public:
  // Holds at most one unread time.
  [[nodiscard]] const recv_chan<time_point>& channel() const& noexcept { return channel_; }
  [[nodiscard]] recv_chan<time_point> channel() const&& noexcept { return channel_; }

 protected:
  clock_channel();
  // Withdraws an unread time and sets the next one; `period` is 0 for no repeats. True if one was pending or unread.
  bool schedule(nanos deadline, nanos period) const;
  bool cancel() const;

 private:
  recv_chan<time_point> channel_;
};

// A callable that waits for its time. The handles and the goroutine that is to run it share it.
class delayed_call : public counted {
 public:
  delayed_call() noexcept = default;
  delayed_call(const delayed_call&) = delete;
  delayed_call& operator=(const delayed_call&) = delete;
  virtual ~delayed_call() = default;

  void destroy() noexcept { delete this; }
  void schedule(nanos deadline);
  [[nodiscard]] bool stop() noexcept;
  // For whoever has taken its timer out of the wheel unfired.
  void drop() noexcept;

 private:
  virtual void invoke() = 0;
  virtual void drop_callable() noexcept = 0;

  timer_space timer_;
};

template <class F>
class delayed_callable final : public delayed_call {
 public:
  template <class Argument>
  delayed_callable(std::in_place_t tag, Argument&& callable) : callable_(tag, std::forward<Argument>(callable)) {}

 private:
  void invoke() override { static_cast<void>(call_last(*callable_)); }
  void drop_callable() noexcept override { callable_.reset(); }

  std::optional<F> callable_;
};

}  // namespace detail

// These park the goroutine, or block a plain thread. They never end early.
template <class Rep, class Period>
void sleep_for(std::chrono::duration<Rep, Period> length) noexcept {
  detail::sleep_until(detail::deadline_or_now(length));
}

template <class Duration>
void sleep_until(steady_time<Duration> deadline) noexcept {
  detail::sleep_until(detail::to_nanos(deadline));
}

// These end early, with its error, if `ctx` ends.
template <class Rep, class Period>
[[nodiscard]] result<void> sleep_for(const context& ctx, std::chrono::duration<Rep, Period> length) noexcept {
  return detail::sleep_until(ctx, detail::deadline_after(length));
}

template <class Duration>
[[nodiscard]] result<void> sleep_until(const context& ctx, steady_time<Duration> deadline) noexcept {
  return detail::sleep_until(ctx, detail::to_nanos(deadline));
}

WEFT_MISTAKE(void sleep_for(detail::any, detail::any = {}), "pass a std::chrono duration, such as 100ms");
WEFT_MISTAKE(void sleep_until(detail::any, detail::any = {}), "pass a time point, such as weft::now() + 100ms");

// Sends the time on channel() once, after a delay. A copyable handle; no call on it waits.
class timer : public detail::clock_channel {
 public:
  template <class Rep, class Period>
  explicit timer(std::chrono::duration<Rep, Period> delay) {
    reset(delay);
  }
  WEFT_MISTAKE(explicit timer(...), "pass a std::chrono duration, such as 100ms");

  // Both return whether the timer was pending; a time that was sent but not read counts as pending.
  // After either, no earlier time can be received.
  bool stop() const { return cancel(); }

  template <class Rep, class Period>
  bool reset(std::chrono::duration<Rep, Period> delay) const {
    return schedule(detail::deadline_after(delay), 0);
  }
};

// Sends the time on channel() once per period. It drops the ticks that its reader misses, and keeps its phase.
class ticker : public detail::clock_channel {
 public:
  // Throws usage_error unless `period` is positive, as does reset().
  template <class Rep, class Period>
  explicit ticker(std::chrono::duration<Rep, Period> period) {
    reset(period);
  }
  WEFT_MISTAKE(explicit ticker(...), "pass a std::chrono duration, such as 100ms");

  // After either, no earlier tick can be received.
  void stop() const { cancel(); }

  template <class Rep, class Period>
  void reset(std::chrono::duration<Rep, Period> period) const {
    if (detail::to_nanos(period) == 0) detail::throw_usage_error("weft: a ticker's period must be positive");
    schedule(detail::deadline_after(period), detail::to_nanos(period));
  }
};

// A copyable handle to a call that after_func has planned. Dropping it cancels nothing.
class func_timer {
 public:
  func_timer() noexcept = default;
  explicit func_timer(detail::shared<detail::delayed_call> planned) noexcept : call_(std::move(planned)) {}

  // True if this prevented the call. Does not wait for one that has started.
  bool stop() const noexcept { return call_ && call_->stop(); }

 private:
  detail::shared<detail::delayed_call> call_;
};

namespace detail {

template <task F>
func_timer call_at(nanos deadline, F&& callable) {
  shared<delayed_call> planned{new delayed_callable<std::decay_t<F>>{std::in_place, std::forward<F>(callable)}};
  planned->schedule(deadline);
  return func_timer{std::move(planned)};
}

}  // namespace detail

// Runs `callable` as a goroutine after `delay`.
template <class Rep, class Period, detail::task F>
func_timer after_func(std::chrono::duration<Rep, Period> delay, F&& callable) {
  return detail::call_at(detail::deadline_or_now(delay), std::forward<F>(callable));
}

WEFT_MISTAKE(func_timer after_func(detail::any, detail::any), "pass a duration, and a callable with no parameters");

}  // namespace weft
