// The scheduler's timers: a wheel for each P, which any thread may lock.
//
// Invariants: a timer fires under its wheel's lock, so once disarm() returns it is neither pending nor firing.
// Lock order: a closed group's wheel, any other wheel, then a channel. Only one thread at a time arms or disarms a
// given timer.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <span>

#include <weft/detail/selection.hpp>

#include "os/random.hpp"
#include "sched/goroutine.hpp"
#include "timer/wheel.hpp"

namespace weft::sched {

class timer_set;
struct machine;
struct processor_group;

struct timer : timers::entry {
  // Returns a goroutine to ready, if any. Setting a later deadline repeats the timer. It may run on the monitor, so
  // it must not allocate or wait.
  using action = goroutine* (*)(detail::thread_state& thread, timer& self, os::nanos now) noexcept;

  [[nodiscard]] static timer& in(detail::timer_space& space) noexcept {
    return *std::launder(reinterpret_cast<timer*>(&space));
  }

  action fire = nullptr;
  void* subject = nullptr;
  goroutine* sleeper = nullptr;
  std::atomic<timer_set*> set{nullptr};  // where it was last put; it changes under that wheel's lock
};

static_assert(sizeof(timer) <= sizeof(detail::timer_space));

class timer_set {
 public:
  // No timer is due before this. Relaxed: a hint, or ordered by the caller's fence.
  [[nodiscard]] os::nanos next_due() const noexcept { return next_due_.load(std::memory_order_relaxed); }

  // Returns whether next_due() came forward.
  [[nodiscard]] bool add(detail::thread_state& thread, timer& added) noexcept;
  // Returns whether it was pending, wherever it is.
  static bool remove(detail::thread_state& thread, timer& removed) noexcept;

  void move_all_to(detail::thread_state& thread, timer_set& heir) noexcept;

  // Fires due timers until `woken` is full, and returns how many goroutines that made runnable.
  [[nodiscard]] std::size_t expire(detail::thread_state& thread, os::nanos now, std::span<goroutine*> woken) noexcept;

  [[nodiscard]] bool empty(detail::thread_state& thread) noexcept;
  [[nodiscard]] std::size_t size_hint() const noexcept { return wheel_.size(); }

  // These three are for a virtual clock, which goes by deadlines and not by the wheel's ticks.
  // The next deadline, to which the clock must then jump; `never` if none will come. A repeating timer whose firing
  // is `futile` does not count, and skips the turns before that.
  using test = bool (*)(detail::thread_state& thread, timer& pending) noexcept;
  [[nodiscard]] os::nanos advance(detail::thread_state& thread, test futile) noexcept;
  // Fires one of the timers that are due, by chance. Nothing if none is; else whom it made runnable, or null.
  [[nodiscard]] std::optional<goroutine*> expire_one(detail::thread_state& thread, os::nanos now,
                                                     os::random_source& random) noexcept;
  // Removes any timer without firing it. Null if there is none: the set is then as new.
  [[nodiscard]] timer* take_any(detail::thread_state& thread) noexcept;

 private:
  // These run under the lock.
  [[nodiscard]] goroutine* fire(detail::thread_state& thread, timer& due, os::nanos now) noexcept;
  void start_over() noexcept;

  detail::biased_lock lock_;
  // Removing a timer leaves it as it is, so that a time limit which is set and lifted over and over costs no fence.
  std::atomic<os::nanos> next_due_{os::never};
  timers::wheel wheel_;
};

// Arms a timer whose deadline is set. `parking` says that the caller is about to give up its thread.
void arm(machine& m, timer& armed, bool parking) noexcept;

// Returns whether the timer was pending.
inline bool disarm(detail::thread_state& thread, timer& armed) noexcept { return timer_set::remove(thread, armed); }

// Moves the timers of a closed group, none of whose Ps runs, to the main one.
void bequeath_timers(machine& m, processor_group& closed) noexcept;

}  // namespace weft::sched
