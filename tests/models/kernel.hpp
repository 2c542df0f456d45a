// The kernel that scenarios run on: a clock, futexes, epoll sets with their alarms, and memory.
//
// An execution ends when every thread sleeps and no alarm is near. It fails if a task is then unfinished. There is no
// monitor and no long time limit to come to the rescue, so a lost wake-up stays lost.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::models::kernel {

// For the checker.
void boot() noexcept;
void expect_threads(unsigned count) noexcept;
void exit_thread() noexcept;

void begin_task() noexcept;
void end_task() noexcept;

// Zeroed, and good until the execution ends.
[[nodiscard]] std::byte* allocate(std::size_t bytes) noexcept;
// The same, but not zeroed.
[[nodiscard]] std::byte* reserve(std::size_t bytes) noexcept;

void pass_time(std::int64_t nanoseconds) noexcept;
// For set-up: whether threads' CPU clocks run.
void set_computing(bool computing) noexcept;

// A flag that orders no memory, and that a thread can sleep on behind the runtime's back.
class flag {
 public:
  void raise() noexcept;
  void await() const noexcept;

 private:
  bool raised_ = false;
};

[[nodiscard]] bool awaits_flag(unsigned thread) noexcept;

}  // namespace weft::models::kernel
