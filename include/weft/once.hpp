// Runs a function once.
#pragma once

#include <atomic>
#include <concepts>
#include <functional>
#include <mutex>
#include <utility>

#include <weft/context.hpp>
#include <weft/error.hpp>
#include <weft/mutex.hpp>

namespace weft {

// Runs a callable once, however many goroutines ask.
class once {
 public:
  // As std::call_once: the first caller runs `callable` while the others wait. If it throws, the next one tries.
  template <class F, class... Arguments>
    requires std::invocable<F, Arguments...>
  void call(F&& callable, Arguments&&... arguments) {
    if (is_done()) return;
    mutex_.lock();
    call_locked(std::forward<F>(callable), std::forward<Arguments>(arguments)...);
  }

  // The same, unless `ctx` ends before this caller's turn.
  template <class F, class... Arguments>
    requires std::invocable<F, Arguments...>
  [[nodiscard]] result<void> call(const context& ctx, F&& callable, Arguments&&... arguments) {
    if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
    if (is_done()) return {};
    result<void> locked = mutex_.lock(ctx);
    if (locked) call_locked(std::forward<F>(callable), std::forward<Arguments>(arguments)...);
    return locked;
  }

 private:
  // Acquire: pairs with the store in call_locked(), and sees the call's effects.
  [[nodiscard]] bool is_done() const noexcept { return done_.load(std::memory_order_acquire); }

  template <class F, class... Arguments>
  void call_locked(F&& callable, Arguments&&... arguments) {
    const std::lock_guard guard{mutex_, std::adopt_lock};
    if (is_done()) return;
    static_cast<void>(std::invoke(std::forward<F>(callable), std::forward<Arguments>(arguments)...));
    done_.store(true, std::memory_order_release);
  }

  std::atomic<bool> done_{false};
  mutex mutex_;
};

}  // namespace weft
