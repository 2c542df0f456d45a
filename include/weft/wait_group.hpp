// Waits for a number of goroutines, or other jobs, to finish.
#pragma once

#include <concepts>
#include <cstdint>
#include <utility>

#include <weft/context.hpp>
#include <weft/detail/count.hpp>
#include <weft/detail/spawn.hpp>
#include <weft/detail/waiter.hpp>
#include <weft/error.hpp>
#include <weft/goroutine.hpp>

namespace weft {

// A counter that can be waited to zero, and then used again.
class wait_group {
 public:
  constexpr wait_group() noexcept = default;
  wait_group(const wait_group&) = delete;
  wait_group& operator=(const wait_group&) = delete;
  ~wait_group() = default;

  // Throws usage_error if `count` is negative, or the counter would overflow.
  template <detail::integer Count = int>
  void add(Count count = 1) {
    change(detail::checked_count(count, "weft: wait_group::add takes no negative count; call done()"));
  }

  // Does not wait. Throws usage_error if the counter is zero.
  void done() { change(-1); }

  // Waits until the counter is zero.
  void wait() noexcept { static_cast<void>(wait(context::background())); }
  [[nodiscard]] result<void> wait(const context& ctx) noexcept;

  // Runs `callable` as a goroutine, which counts until it and its locals have been destroyed.
  template <detail::task F>
  WEFT_INLINE void go(F&& callable) {
    start(nullptr, std::forward<F>(callable));
  }

  template <detail::task F>
  WEFT_INLINE void go(const go_options& options, F&& callable) {
    start(&options, std::forward<F>(callable));
  }

  WEFT_MISTAKE(void go(detail::any, detail::any = {}, ...), "pass a callable with no parameters; use captures");
  WEFT_MISTAKE(void go(const go_options&, detail::any), "pass a callable with no parameters; use captures");

 private:
  struct reporter {
    template <class F>
    void run(F& callable) const {
      static_cast<void>(detail::call_last(callable));
    }
    void report() const { group->done(); }

    wait_group* group;
  };

  template <detail::task F>
  WEFT_INLINE void start(const go_options* options, F&& callable) {
    change(1);
    detail::spawn_reported(options, reporter{this}, std::forward<F>(callable));
  }

  void change(std::int64_t difference);

  detail::biased_lock guard_;
  std::int64_t count_ = 0;
  detail::wait_queue waiters_;
};

}  // namespace weft
