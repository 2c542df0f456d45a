// Operating-system threads: making them, their CPUs, and what the kernel says they are doing.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace weft::os {

// Room for 8,192 CPUs, the most that Linux can be built for.
class cpu_mask {
 public:
  // Of a thread, or of the caller for 0. Empty if the kernel refuses.
  [[nodiscard]] static cpu_mask of(pid_t thread) noexcept;
  // Empty if there can be no such CPU.
  [[nodiscard]] static cpu_mask only(int cpu) noexcept;

  [[nodiscard]] int count() const noexcept;
  [[nodiscard]] bool has(int cpu) const noexcept;
  // -1 if it is empty.
  [[nodiscard]] int highest() const noexcept;
  [[nodiscard]] cpu_mask with(const cpu_mask& other) const noexcept;
  [[nodiscard]] cpu_mask without(const cpu_mask& other) const noexcept;

  // Applies it to a thread, or to the caller for 0. Returns an errno value, or 0.
  int apply(pid_t thread = 0) const noexcept;

 private:
  std::array<cpu_set_t, 8> sets_{};
};

inline constexpr std::size_t least_thread_stack = std::size_t{8} << 20U;

// Starts a detached thread with every signal blocked. Returns an errno value, or 0.
[[nodiscard]] int start_thread(void* (*body)(void*), void* argument) noexcept;

void name_this_thread(const char* name) noexcept;

// Makes the calling thread's sleeps end on time. Threads that it starts inherit this.
void remove_timer_slack() noexcept;

// An urgent thread gets a CPU from a computing one as soon as it wakes, in return for shorter turns. Threads that it
// starts inherit this. `thread` is 0 for the caller.
void set_urgent(pid_t thread, bool urgent) noexcept;

// Lets the calling thread run only when a CPU has little else to do. It cannot be undone.
void lower_this_thread() noexcept;

// Puts the calling thread under SCHED_FIFO at `level`, or back under the usual policy for 0. False if it is refused.
// Threads and processes that it starts do not inherit this.
bool set_real_time(int level) noexcept;

enum class activity : std::uint8_t {
  unknown,  // /proc cannot be read
  runnable,
  in_futex,
  asleep,
};

// Allocates nothing, as do the calls below.
[[nodiscard]] activity activity_of(pid_t thread) noexcept;

// False if the thread blocks the signal, or waits with a mask of the call's own: it would then be left pending, and
// interrupt that wait or be taken by it.
[[nodiscard]] bool takes_signal(pid_t thread, int number) noexcept;

struct sleeping_place {
  std::uintptr_t sp = 0;
  std::uintptr_t pc = 0;
};

// Where a thread has entered the kernel, if it is asleep there and /proc tells.
[[nodiscard]] std::optional<sleeping_place> sleeping_place_of(pid_t thread) noexcept;

[[nodiscard]] std::optional<int> process_thread_count() noexcept;

}  // namespace weft::os
