// select: waits for the first of several things to happen.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <weft/chan.hpp>
#include <weft/clock.hpp>
#include <weft/context.hpp>
#include <weft/detail/select_cases.hpp>
#include <weft/future.hpp>

namespace weft {
namespace detail {

template <class Channel>
using element_of = typename std::remove_cvref_t<Channel>::value_type;

template <class Channel>
concept receiving_channel = std::convertible_to<Channel, recv_chan<element_of<Channel>>>;

template <class Channel>
concept sending_channel = std::convertible_to<Channel, send_chan<element_of<Channel>>>;

template <class Handler>
concept plain_handler = std::invocable<Handler&>;

template <class Handler, class T>
concept receive_handler =
    std::invocable<Handler&, std::optional<T>> || std::invocable<Handler&, std::optional<T>&> || plain_handler<Handler>;

// A reference to the channel of a temporary handle, which a case that is kept in a variable would outlive.
template <class Channel>
[[nodiscard]] shared<channel_base> keep_if_temporary(const std::remove_reference_t<Channel>& channel) noexcept {
  if constexpr (std::is_lvalue_reference_v<Channel>) {
    return {};
  } else {
    return shared<channel_base>::borrow(chan_access::core(channel));
  }
}

template <class Kind, class... Cases>
inline constexpr int count_of = (0 + ... + int{std::derived_from<std::remove_cvref_t<Cases>, Kind>});

// The fallback, if a select with at most one channel can see without a lock that nothing else is ready; else null.
// What stays ready is asked last, so it was not ready either at the instant that ruled the channel out.
template <selectable... Cases>
[[nodiscard]] WEFT_INLINE const wait_case* sure_fallback([[maybe_unused]] const thread_state& thread,
                                                         [[maybe_unused]] const Cases&... cases) noexcept {
  const wait_case* fallback = nullptr;
  if constexpr (count_of<fallback_case, Cases...> == 1 && count_of<channel_case, Cases...> <= 1) {
    const auto is_idle = [&]<class Case>(const Case& each) {
      if constexpr (std::derived_from<Case, fallback_case>) fallback = &each;
      if constexpr (std::derived_from<Case, channel_case>) return each.is_ruled_out(thread);
      return true;
    };
    if (!(is_idle(cases) && ...) || (cases.has_happened() || ...)) return nullptr;
  }
  return fallback;
}

}  // namespace detail

// A value arrives, or the channel is closed and drained. The handler takes a std::optional<T>, or nothing.
template <detail::receiving_channel Channel,
          detail::receive_handler<detail::element_of<Channel>> Handler = detail::no_handler>
[[nodiscard]] detail::recv_choice<detail::element_of<Channel>, Handler> on_recv(Channel&& channel,
                                                                                Handler handler = {}) {
  return {detail::chan_access::core(channel), detail::keep_if_temporary<Channel>(channel), std::move(handler)};
}

// The value is sent. An lvalue is copied; an rvalue is moved only if this case is chosen, and must live until then.
// Choosing a closed channel throws closed_channel_error.
template <detail::sending_channel Channel, class Value = detail::element_of<Channel>,
          detail::plain_handler Handler = detail::no_handler>
  requires std::convertible_to<Value, detail::element_of<Channel>>
[[nodiscard]] detail::send_choice<detail::element_of<Channel>, Handler> on_send(Channel&& channel, Value&& value,
                                                                                Handler handler = {}) {
  return {detail::chan_access::core(channel), detail::keep_if_temporary<Channel>(channel), std::forward<Value>(value),
          std::move(handler)};
}

// The context has ended.
template <detail::plain_handler Handler = detail::no_handler>
[[nodiscard]] detail::plain_choice<detail::done_case, Handler> on_done(const context& ctx, Handler handler = {}) {
  return {detail::done_case{ctx}, std::move(handler)};
}

template <detail::plain_handler Handler = detail::no_handler>
[[nodiscard]] detail::plain_choice<detail::done_case, Handler> on_done(const context&& temporary,
                                                                       Handler handler = {}) {
  detail::done_case done{temporary};
  done.keep();
  return {std::move(done), std::move(handler)};
}

// The select has waited for `timeout`.
template <class Rep, class Period, detail::plain_handler Handler = detail::no_handler>
[[nodiscard]] detail::plain_choice<detail::time_case, Handler> on_timeout(std::chrono::duration<Rep, Period> timeout,
                                                                          Handler handler = {}) {
  return {detail::time_case{detail::to_nanos(timeout), true}, std::move(handler)};
}

// `deadline` has come.
template <class Duration, detail::plain_handler Handler = detail::no_handler>
[[nodiscard]] detail::plain_choice<detail::time_case, Handler> on_deadline(steady_time<Duration> deadline,
                                                                           Handler handler = {}) {
  return {detail::time_case{detail::to_nanos(deadline), false}, std::move(handler)};
}

// The future has its result, which stays in it. Throws usage_error if the future is not valid.
template <class R, detail::plain_handler Handler = detail::no_handler>
[[nodiscard]] detail::plain_choice<detail::future_case<R>, Handler> on_ready(const future<R>& pending,
                                                                             Handler handler = {}) {
  return {detail::future_case<R>{detail::future_access::state(pending)}, std::move(handler)};
}

// No other case is ready: the select does not wait.
template <detail::plain_handler Handler = detail::no_handler>
[[nodiscard]] detail::plain_choice<detail::fallback_case, Handler> otherwise(Handler handler = {}) {
  return {detail::fallback_case{}, std::move(handler)};
}

WEFT_MISTAKE(void on_recv(detail::any, detail::any = {}), "pass a channel, and a handler of std::optional<T>");
WEFT_MISTAKE(void on_recv(const send_chan<Element>&, detail::any = {}), "the channel is send-only");
WEFT_MISTAKE(void on_send(detail::any, detail::any), "pass a channel, and a value of its type");
WEFT_MISTAKE(void on_send(detail::any, detail::any, detail::any), "pass a chan<T>, a T, a handler with no parameters");
WEFT_MISTAKE(void on_send(const recv_chan<Element>&, detail::any, detail::any = {}), "the channel is receive-only");
WEFT_MISTAKE(void on_done(const context&, detail::any), "pass a handler with no parameters");
WEFT_MISTAKE(void on_timeout(detail::any, detail::any = {}), "pass a duration, and a handler with no parameters");
WEFT_MISTAKE(void on_deadline(detail::any, detail::any = {}), "pass a time point, and a handler with no parameters");
WEFT_MISTAKE(void on_ready(detail::any, detail::any), "pass a future, and a handler with no parameters");
WEFT_MISTAKE(void otherwise(detail::any), "pass a handler with no parameters");

// Waits until a case can proceed, picks one of those that can at random, runs its handler and returns its index.
// The handler runs after the other cases are withdrawn; it may wait or throw. With no cases it waits for ever.
template <class... Cases>
  requires(detail::selectable<std::remove_reference_t<Cases>> && ...)
WEFT_INLINE std::size_t select(Cases&&... cases) {
  static_assert(detail::count_of<detail::fallback_case, Cases...> <= 1, "a select takes at most one otherwise()");
  (cases.prepare(), ...);
  std::array<detail::wait_case*, sizeof...(Cases)> list{&cases...};
  [[maybe_unused]] const detail::wait_case* chosen = nullptr;
  {
    detail::scope entered{detail::call::may_wait};
    chosen = detail::sure_fallback(entered.thread(), cases...);
    if (chosen == nullptr) {
      (cases.look(), ...);
      chosen = &detail::selection{list, detail::wait_reason::select}.run(entered);
    }
  }
  std::size_t index = 0;
  static_cast<void>(((chosen == &cases ? (cases.complete(), true) : (++index, false)) || ...));
  return index;
}

// Any case, for a list that is built at run time. It holds its channel, and takes a value to send at once.
// A list can be selected on again and again, by one goroutine at a time. A copy is a handle to the same case.
class select_case {
 public:
  template <detail::selectable Case>
  select_case(Case any) : case_(std::make_shared<model<Case>>(std::move(any))) {}

 private:
  friend std::size_t select(std::span<select_case> cases);

  struct erased {
    erased() noexcept = default;
    erased(const erased&) = delete;
    erased& operator=(const erased&) = delete;
    virtual ~erased() = default;
    virtual detail::wait_case& prepare() = 0;
    virtual void look() noexcept = 0;
    [[nodiscard]] virtual bool is(const detail::wait_case& chosen) const noexcept = 0;
    virtual void complete() = 0;

    std::atomic<bool> in_use{false};  // kept only for a case that has copies
  };

  template <class Case>
  struct model final : erased {
    explicit model(Case&& any) : wrapped(std::move(any)) { wrapped.own(); }
    detail::wait_case& prepare() override {
      wrapped.prepare();
      return wrapped;
    }
    void look() noexcept override { wrapped.look(); }
    [[nodiscard]] bool is(const detail::wait_case& chosen) const noexcept override { return &chosen == &wrapped; }
    void complete() override { wrapped.complete(); }

    Case wrapped;
  };

  class reservation;

  // select holds it too while the handler runs, which may replace its own case or clear the list.
  std::shared_ptr<erased> case_;
};

// As above. Throws usage_error for a second otherwise(), a case that was moved from, or one whose copy is in use.
std::size_t select(std::span<select_case> cases);

}  // namespace weft
