// Goroutines with a result: async and its future, and run.
#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include <weft/context.hpp>
#include <weft/detail/event.hpp>
#include <weft/detail/shared.hpp>
#include <weft/detail/spawn.hpp>
#include <weft/error.hpp>
#include <weft/goroutine.hpp>

namespace weft {
namespace detail {

// What a call gave: a value, a reference, nothing, or an exception.
template <class R>
class outcome {
 public:
  template <class F>
  void capture(F& callable) noexcept {
    try {
      if constexpr (std::is_void_v<R>) {
        call_last(callable);
      } else if constexpr (std::is_reference_v<R>) {
        R referred = call_last(callable);
        value_.emplace(std::addressof(referred));
      } else {
        value_.emplace(call_last(callable));
      }
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  // Returns or rethrows it, once.
  R take() {
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    if constexpr (std::is_reference_v<R>) {
      return static_cast<R>(**value_);
    } else if constexpr (!std::is_void_v<R>) {
      return std::move(*value_);
    }
  }

 private:
  std::optional<std::conditional_t<std::is_object_v<R>, std::remove_cv_t<R>, std::add_pointer_t<R>>> value_;
  std::exception_ptr error_;
};

// It starts with two references: the future's and the goroutine's.
template <class R>
struct future_state : counted {
  future_state() noexcept : counted(2) {}
  void destroy() noexcept { delete this; }

  event done;
  outcome<R> returned;
};

template <class R>
struct future_reporter {
  template <class F>
  void run(F& callable) const noexcept {
    state->returned.capture(callable);
  }
  void report() const noexcept {
    const shared<future_state<R>> goroutines_reference{state};
    state->done.set();
  }

  future_state<R>* state;
};

[[nodiscard]] result<void> wait_for_result(event& done, const context& ctx) noexcept;

// As above, and on the process's main thread it runs what on_main_thread sends meanwhile.
void wait_for_run(event& done);

struct future_access;

}  // namespace detail

// The result of a goroutine. Move-only. Dropping it neither waits for the goroutine nor stops it.
template <class R>
class future {
 public:
  future() noexcept = default;
  future(future&&) noexcept = default;
  future& operator=(future&&) noexcept = default;
  future(const future&) = delete;
  future& operator=(const future&) = delete;
  ~future() = default;

  // False once the result has been taken, or the future moved. Every other call then throws usage_error.
  [[nodiscard]] bool valid() const noexcept { return static_cast<bool>(state_); }

  // Whether get() would return without waiting.
  [[nodiscard]] bool ready() const { return state().done.is_set(); }

  void wait() const { static_cast<void>(wait(context::background())); }
  [[nodiscard]] result<void> wait(const context& ctx) const { return detail::wait_for_result(state().done, ctx); }

  // Waits, then returns the result or rethrows the goroutine's exception.
  R get() {
    wait();
    const auto taken = std::move(state_);
    return taken->returned.take();
  }

  // The same, unless `ctx` ends first: then the future stays valid. A reference comes as a std::reference_wrapper.
  [[nodiscard]] auto get(const context& ctx)
      -> result<std::conditional_t<std::is_reference_v<R>, std::reference_wrapper<std::remove_reference_t<R>>, R>> {
    if (const result<void> waited = wait(ctx); !waited) return std::unexpected{waited.error()};
    if constexpr (std::is_void_v<R>) {
      get();
      return {};
    } else {
      return decltype(get(ctx)){std::in_place, get()};
    }
  }

 private:
  friend struct detail::future_access;

  [[nodiscard]] detail::future_state<R>& state() const {
    if (!state_) detail::throw_usage_error("weft: this future has no result: it was taken, or the future was moved");
    return *state_.get();
  }

  detail::shared<detail::future_state<R>> state_;
};

namespace detail {

struct future_access {
  template <class R>
  [[nodiscard]] static future_state<R>& state(const future<R>& pending) {
    return pending.state();
  }

  template <task F>
  [[nodiscard]] WEFT_INLINE static future<task_result<F>> start(const go_options* options, F&& callable) {
    using returned = task_result<F>;
    future<returned> pending;
    pending.state_ = shared{new future_state<returned>};
    spawn_reported(options, future_reporter<returned>{pending.state_.get()}, std::forward<F>(callable));
    return pending;
  }
};

template <class R>
R finish_run(future<R> pending) {
  wait_for_run(future_access::state(pending).done);
  return pending.get();
}

}  // namespace detail

// Runs `callable` as a new goroutine. Does not wait.
template <detail::task F>
WEFT_INLINE future<detail::task_result<F>> async(F&& callable) {
  return detail::future_access::start(nullptr, std::forward<F>(callable));
}

template <detail::task F>
WEFT_INLINE future<detail::task_result<F>> async(const go_options& options, F&& callable) {
  return detail::future_access::start(&options, std::forward<F>(callable));
}

WEFT_MISTAKE(void async(detail::any, detail::any = {}, ...), "pass a callable with no parameters; use captures");
WEFT_MISTAKE(void async(const go_options&, detail::any), "pass a callable with no parameters; use captures");

// Runs `callable` as a goroutine, waits for it, and returns its result or rethrows. Goroutines that it started go on.
template <detail::task F>
WEFT_INLINE detail::task_result<F> run(F&& callable) {
  return detail::finish_run(weft::async(std::forward<F>(callable)));
}

template <detail::task F>
WEFT_INLINE detail::task_result<F> run(const go_options& options, F&& callable) {
  return detail::finish_run(weft::async(options, std::forward<F>(callable)));
}

WEFT_MISTAKE(int run(detail::any, detail::any = {}, ...), "pass a callable with no parameters; use captures");
WEFT_MISTAKE(int run(const go_options&, detail::any), "pass a callable with no parameters; use captures");

}  // namespace weft
