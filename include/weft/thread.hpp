// Control over processors and operating-system threads.
#pragma once

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

#include <weft/error.hpp>
#include <weft/future.hpp>

namespace weft {

// How many goroutines can run at once, those in dedicated groups and on exclusive threads included.
[[nodiscard]] int max_procs();

// Sets it, ends its automatic updates, and returns the old value; `count <= 0` only reads it. When lowering it, waits
// until the surplus processors have stopped. Throws usage_error above 1,024, or unless it exceeds what groups reserve.
int set_max_procs(int count);

// Returns to the default, which follows the affinity mask and the cgroup's CPU quota. Waits as set_max_procs does.
void reset_max_procs();

// Sets the limit on threads that run goroutines, 10,000 at first, and returns the old one; `count <= 0` only reads it.
// At the limit, goroutines wait for a thread to come free.
int set_max_threads(int count) noexcept;

// Ties the calling goroutine to its thread, which then runs nothing else. Calls nest. If the goroutine ends while
// locked, so does the thread. On a plain thread the calls only count.
void lock_os_thread() noexcept;

// Undoes one lock_os_thread; a surplus call does nothing. The last one restores the mask that pin_to_cpu replaced.
void unlock_os_thread() noexcept;

// Calls lock_os_thread(), and unlock_os_thread() when it is destroyed.
class os_thread_lock {
 public:
  [[nodiscard]] os_thread_lock() noexcept { lock_os_thread(); }
  os_thread_lock(const os_thread_lock&) = delete;
  os_thread_lock& operator=(const os_thread_lock&) = delete;
  ~os_thread_lock() { unlock_os_thread(); }
};

// Keeps the calling thread on one CPU. Throws usage_error unless the caller has locked its thread. A CPU that the
// process cannot use gives std::errc::invalid_argument.
[[nodiscard]] result<void> pin_to_cpu(int cpu);

namespace detail {

class blocking_region {
 public:
  blocking_region() noexcept;
  blocking_region(const blocking_region&) = delete;
  blocking_region& operator=(const blocking_region&) = delete;
  ~blocking_region();
};

// Calls `function(argument)` on the main thread, and waits for it.
void call_on_main_thread(void (*function)(void*) noexcept, void* argument);

}  // namespace detail

// Calls `callable` on this thread, having passed the goroutine's processor on; afterwards waits for one. It is a hint
// that `callable` will block: without it the processor is passed on a little later.
template <std::invocable F>
std::invoke_result_t<F> blocking(F&& callable) {
  const detail::blocking_region region;
  return std::invoke(std::forward<F>(callable));
}

// Calls `callable` on the process's main thread, waits, and returns its result or rethrows. The main thread makes
// such calls one at a time while it waits in weft::run, as a plain thread.
template <std::invocable F>
std::invoke_result_t<F> on_main_thread(F&& callable) {
  detail::outcome<std::invoke_result_t<F>> returned;
  auto forwarded = [&]() -> decltype(auto) { return std::invoke(std::forward<F>(callable)); };
  auto body = [&]() noexcept { returned.capture(forwarded); };
  detail::call_on_main_thread([](void* argument) noexcept { (*static_cast<decltype(body)*>(argument))(); }, &body);
  return returned.take();
}

}  // namespace weft
