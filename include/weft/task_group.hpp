// Goroutines that succeed or fail together.
#pragma once

#include <cstdint>
#include <exception>
#include <utility>

#include <weft/context.hpp>
#include <weft/detail/count.hpp>
#include <weft/detail/spawn.hpp>
#include <weft/detail/waiter.hpp>
#include <weft/error.hpp>
#include <weft/goroutine.hpp>

namespace weft {

// Goroutines that are waited for together.
// The first exception of a task cancels context(), and wait() rethrows it.
class task_group {
 public:
  task_group() : task_group(weft::context::background()) {}
  explicit task_group(const weft::context& parent);
  task_group(const task_group&) = delete;
  task_group& operator=(const task_group&) = delete;

  // Waits for the tasks, after cancelling context() if an exception is unwinding. Prints an error that wait() has
  // not collected.
  ~task_group();

  // Runs `callable` as a goroutine. At the limit, first waits for a task to end.
  template <detail::task F>
  WEFT_INLINE void go(F&& callable) {
    static_cast<void>(start(weft::context::background(), nullptr, std::forward<F>(callable)));
  }

  template <detail::task F>
  WEFT_INLINE void go(const go_options& options, F&& callable) {
    static_cast<void>(start(weft::context::background(), &options, std::forward<F>(callable)));
  }

  // The same, unless `ctx` ends first: then nothing is started.
  template <std::same_as<weft::context> Context, detail::task F>
  [[nodiscard]] WEFT_INLINE result<void> go(const Context& ctx, F&& callable) {
    return start(ctx, nullptr, std::forward<F>(callable));
  }

  WEFT_MISTAKE(void go(detail::any, detail::any = {}, ...), "pass a callable with no parameters; use captures");
  WEFT_MISTAKE(void go(const go_options&, detail::any), "pass a callable with no parameters; use captures");

  // A child of the parent context, for the tasks to watch.
  [[nodiscard]] const weft::context& context() const noexcept { return context_; }

  // At most `limit` tasks run at once from now on. Throws usage_error unless it is positive.
  template <detail::integer Count>
  void set_limit(Count limit) {
    change_limit(detail::checked_count(limit, limit_complaint));
  }

  // Waits for every task, then rethrows the first exception, if there was one.
  void wait() { static_cast<void>(wait(weft::context::background())); }
  [[nodiscard]] result<void> wait(const weft::context& ctx);

 private:
  static constexpr const char* limit_complaint = "weft: a task_group's limit must be positive";

  struct reporter {
    template <class F>
    void run(F& callable) const noexcept {
      try {
        static_cast<void>(detail::call_last(callable));
      } catch (...) {
        group->fail(std::current_exception());
      }
    }
    void report() const noexcept { group->leave(); }

    task_group* group;
  };

  template <detail::task F>
  [[nodiscard]] WEFT_INLINE result<void> start(const weft::context& ctx, const go_options* options, F&& callable) {
    result<void> entered = enter(ctx);
    if (entered) detail::spawn_reported(options, reporter{this}, std::forward<F>(callable));
    return entered;
  }

  [[nodiscard]] result<void> enter(const weft::context& ctx) noexcept;
  void leave() noexcept;
  void fail(std::exception_ptr error) noexcept;
  void change_limit(std::int64_t limit);
  // Under guard_: takes the waiters that the counts now let through.
  void admit(detail::wake_list& woken) noexcept;
  [[nodiscard]] result<void> await_tasks(const weft::context& ctx) noexcept;
  [[nodiscard]] std::exception_ptr take_error() noexcept;

  weft::context context_;
  const int exceptions_at_start_ = std::uncaught_exceptions();
  detail::biased_lock guard_;
  std::int64_t running_ = 0;
  std::int64_t limit_ = INT64_MAX;
  std::exception_ptr error_;
  detail::wait_queue starters_;
  detail::wait_queue waiters_;
};

}  // namespace weft
