// A tiered pool of threads for calls that block.
#pragma once

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

#include <weft/future.hpp>
#include <weft/pool.hpp>

namespace weft {

// A goroutine may block anywhere, at the price of a thread. This bounds those threads, so that a stuck disk or server
// takes only its own tier's, while the other callers wait as goroutines.
class blocking_pool : public pool_base {
 public:
  // Throws usage_error as pool's constructor does. Threads start on demand, and end by the idle policy.
  explicit blocking_pool(pool_options options = {});

  // Waits for a thread, and fails, as pool::acquire does. Then calls `callable` on it, and returns its result or
  // rethrows. Once the call has begun, this waits for it whatever becomes of `ctx`.
  template <std::invocable F>
  [[nodiscard]] result<std::decay_t<std::invoke_result_t<F>>> run(const context& ctx, tier which, F&& callable) {
    using value = std::decay_t<std::invoke_result_t<F>>;
    detail::outcome<result<value>> returned;
    auto call = [&]() -> result<value> {
      if constexpr (std::is_void_v<value>) {
        std::invoke(std::forward<F>(callable));
        return {};
      } else {
        return result<value>{std::in_place, std::invoke(std::forward<F>(callable))};
      }
    };
    const result<void> ran = run_any(ctx, which, [&] { returned.capture(call); });
    if (!ran) return std::unexpected{ran.error()};
    return returned.take();
  }

  template <std::invocable F>
  [[nodiscard]] result<std::decay_t<std::invoke_result_t<F>>> run(tier which, F&& callable) {
    return run(context::background(), which, std::forward<F>(callable));
  }

 private:
  [[nodiscard]] result<void> run_any(const context& ctx, tier which, const std::function<void()>& job);
};

}  // namespace weft
