// The kinds of case that select takes. Each is a wait_case with a handler, and has four more calls:
//   prepare()  before each wait;
//   look()     then, inside the scope: sets looks_ready;
//   complete() after it, if chosen: runs the handler;
//   own()      takes hold of whatever it only refers to, so that it can be kept in a list.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <weft/context.hpp>
#include <weft/detail/channel_core.hpp>
#include <weft/detail/event.hpp>
#include <weft/detail/selection.hpp>
#include <weft/detail/shared.hpp>
#include <weft/future.hpp>

namespace weft::detail {

struct no_handler {
  template <class... Arguments>
  void operator()(Arguments&&... /*ignored*/) const noexcept {}
};

template <class Case>
concept selectable = std::derived_from<Case, wait_case> && requires(Case& each) {
  each.prepare();
  each.look();
  each.complete();
  each.own();
};

template <class T, class Handler>
class recv_choice : public receive_case<T> {
 public:
  // `kept` is empty if the caller's handle outlives the case.
  recv_choice(channel_core<T>* channel, shared<channel_base> kept, Handler handler)
      : receive_case<T>(channel), kept_(std::move(kept)), handler_(std::move(handler)) {}

  void prepare() noexcept { receive_case<T>::prepare(value_); }

  void complete() {
    this->conclude();
    std::optional<T> received{std::move(value_)};
    value_.reset();
    if constexpr (std::invocable<Handler&, std::optional<T>>) {
      std::invoke(handler_, std::move(received));
    } else if constexpr (std::invocable<Handler&, std::optional<T>&>) {
      std::invoke(handler_, received);
    } else {
      std::invoke(handler_);
    }
  }

  void own() noexcept { kept_ = shared<channel_base>::borrow(this->channel_); }

 private:
  shared<channel_base> kept_;
  std::optional<T> value_;
  [[no_unique_address]] Handler handler_;
};

template <class T, class Handler>
class send_choice : public send_case<T> {
 public:
  // The caller's own rvalue is only referred to, so that it stays whole unless the case is chosen.
  template <class Value>
  send_choice(channel_core<T>* channel, shared<channel_base> kept, Value&& value, Handler handler)
      : send_case<T>(channel), kept_(std::move(kept)), handler_(std::move(handler)) {
    if constexpr (std::same_as<Value, T> && !reusable) {
      borrowed_ = std::addressof(value);
    } else {
      value_.emplace(std::forward<Value>(value));
    }
  }

  void prepare() {
    if (borrowed_ == nullptr && !value_) {
      throw_usage_error("weft: this send case has sent its value already; replace it before selecting again");
    }
    send_case<T>::prepare(value_ ? *value_ : *borrowed_);
  }

  void complete() {
    this->conclude();
    if (!this->succeeded) throw_send_on_closed();
    if constexpr (!reusable) {
      borrowed_ = nullptr;
      value_.reset();
    }
    std::invoke(handler_);
  }

  void own() {
    kept_ = shared<channel_base>::borrow(this->channel_);
    if (borrowed_ != nullptr) value_.emplace(std::move(*std::exchange(borrowed_, nullptr)));
  }

 private:
  // Moving such a value leaves it as it was.
  static constexpr bool reusable = std::is_trivially_copyable_v<T>;

  shared<channel_base> kept_;
  T* borrowed_ = nullptr;
  std::optional<T> value_;
  [[no_unique_address]] Handler handler_;
};

// A case that carries no value: a context's end, a time, a future, or the fallback.
template <class Case, class Handler>
class plain_choice : public Case {
 public:
  plain_choice(Case base, Handler handler) : Case(std::move(base)), handler_(std::move(handler)) {}

  void prepare() const noexcept {}
  void own() noexcept {
    if constexpr (requires { this->keep(); }) this->keep();
  }

  void complete() {
    if constexpr (requires { this->conclude(); }) static_cast<void>(this->conclude());
    std::invoke(handler_);
  }

 private:
  [[no_unique_address]] Handler handler_;
};

class fallback_case : public wait_case {
 public:
  fallback_case() noexcept { is_fallback = true; }
  void look() noexcept { looks_ready = false; }
};

template <class R>
class future_case : public event::occurrence {
 public:
  explicit future_case(future_state<R>& state) noexcept
      : occurrence(state.done), kept_(shared<future_state<R>>::borrow(&state)) {}

 private:
  shared<future_state<R>> kept_;
};

}  // namespace weft::detail
