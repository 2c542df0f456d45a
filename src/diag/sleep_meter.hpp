// How long a thread has slept in the kernel under a goroutine. The scheduler notices only the sleeps that hold up other
// work, and those late; the thread's CPU clock tells of all.
//
// That clock takes a system call, so a thread reads it at most twice in `sleep_resolution`.
#pragma once

#include <cstdint>

#include "os/clock.hpp"
#include "sched/machine.hpp"

namespace weft::diag {

inline constexpr os::nanos sleep_resolution = 200 * os::microsecond;

// A thread at the start of a stretch. All zeros stand for an unknown one, in which no sleep is found.
struct thread_usage {
  os::nanos cpu;
  std::uint32_t sleeps;
};

// Of the calling thread. `now` is from fast_now().
[[nodiscard]] thread_usage usage_at(os::nanos now) noexcept;

// For how much of the stretch of `length` that ends now the calling thread slept. Time in which it only lacked a core
// counts too, unless it never slept at all.
[[nodiscard]] os::nanos own_sleep(thread_usage start, os::nanos length) noexcept;

// The same for a thread that is known to be asleep.
[[nodiscard]] os::nanos sleep_of(const sched::machine& sleeper, thread_usage start, os::nanos length) noexcept;

}  // namespace weft::diag
