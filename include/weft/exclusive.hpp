// Exclusive threads, and a periodic wait, for audio, video and packet loops.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weft/clock.hpp>
#include <weft/context.hpp>
#include <weft/future.hpp>

namespace weft {

struct exclusive_options {
  // The goroutine's name, and its group's in metrics.
  std::string_view name = "exclusive";
  // By default, the highest-numbered CPU that no group has claimed.
  std::optional<int> cpu{};
  // From 1 to 99, asks for SCHED_FIFO. If the system refuses, weft prints one line and the thread runs without it.
  int fifo_priority = 0;
  // As in go_options.
  detail::byte_count stack_size{};
};

namespace detail {

// A processor and a CPU, held from before the goroutine starts until its callable has returned.
class exclusive_claim {
 public:
  explicit exclusive_claim(const exclusive_options& options);
  exclusive_claim(exclusive_claim&& other) noexcept
      : group_(std::exchange(other.group_, 0)), fifo_priority_(other.fifo_priority_) {}
  exclusive_claim& operator=(exclusive_claim&&) = delete;
  ~exclusive_claim();

  // Moves the calling goroutine to the thread.
  void enter() const noexcept;

 private:
  std::uint32_t group_;
  int fifo_priority_;
};

}  // namespace detail

// Runs `callable` as a goroutine with a thread, a processor and a CPU to itself, and no time slice. weft's other
// threads keep off that CPU, and the goroutines that it starts run in the main group. All is given back before the
// future is ready. Waits until the main group has let go of a processor. Impossible options throw usage_error and
// change nothing.
template <detail::task F>
WEFT_INLINE future<detail::task_result<F>> go_exclusive(const exclusive_options& options, F&& callable) {
  return weft::async({.name = options.name, .stack_size = options.stack_size},
                     [claim = detail::exclusive_claim{options},
                      body = std::decay_t<F>(std::forward<F>(callable))]() mutable -> detail::task_result<F> {
                       const detail::exclusive_claim held = std::move(claim);
                       held.enter();
                       return detail::call_last(body);
                     });
}

// Whether the calling thread runs under SCHED_FIFO.
[[nodiscard]] bool is_real_time() noexcept;

// Deadlines a fixed period apart, from its construction on: lateness does not add up. For one caller at a time.
class periodic {
 public:
  // Throws usage_error unless the period is positive.
  template <class Rep, class Period>
  explicit periodic(std::chrono::duration<Rep, Period> period) : periodic(detail::to_nanos(period)) {}

  // Waits for the next deadline. Those that have passed are skipped; returns how many that were.
  std::uint64_t wait() noexcept { return *wait(context::background()); }
  [[nodiscard]] result<std::uint64_t> wait(const context& ctx) noexcept;

  // The one that the last wait was for.
  [[nodiscard]] time_point deadline() const noexcept { return time_point{std::chrono::nanoseconds{deadline_}}; }

  // All the deadlines that were skipped.
  [[nodiscard]] std::uint64_t misses() const noexcept { return misses_; }

 private:
  explicit periodic(detail::nanos period);

  detail::nanos period_;
  detail::nanos deadline_;
  std::uint64_t misses_ = 0;
};

namespace detail {

// Of every periodic in the process.
[[nodiscard]] std::uint64_t periodic_misses() noexcept;

}  // namespace detail
}  // namespace weft
