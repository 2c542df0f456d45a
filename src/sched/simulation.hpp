// Where the scheduler defers to a test that decides the schedule and the time itself (src/testing).
//
// The simulated group has one P, which no count of processors includes, and a thread only while a test runs. The
// monitor leaves it alone. No goroutine has that P's lane, so every wake-up is dispatched; its upkeep always fails, so
// every park returns to the thread's loop; and request::give_way stays set, so every scope is served.
// So none of the hooks is on a path that spawning, switching or a channel takes elsewhere.
#pragma once

#include <span>

#include "sched/group.hpp"

namespace weft::sched {

// Its calls are made on the simulated group's thread.
class simulation {
 public:
  // Takes the place of the worker's loop. The thread ends when it returns.
  virtual void run(machine& m) noexcept = 0;

  // The running goroutine has opened a scope. It may be switched away from, unless the scope is nested.
  virtual void on_call(machine& m, bool nested) noexcept = 0;

  // This thread has made one of the group's goroutines runnable. The running one may be switched away from.
  virtual void on_runnable(machine& m, goroutine& runnable) noexcept = 0;

  // In the handler of an exception that has escaped the running goroutine, outside any scope.
  [[noreturn]] virtual void on_exception(const goroutine& self) noexcept = 0;

 protected:
  ~simulation() = default;
};

// It is set before the group's thread is asked for, which orders it.
inline constinit simulation* current_simulation = nullptr;

// Takes the place of queuing. What other threads wake goes to the group's `prompt` queue while its P runs; at any
// other time it was left behind by a test, and is marked as dead.
void deliver_to_simulation(processor_group& group, std::span<goroutine* const> batch) noexcept;

// Lets time pass in a loop that waits for another goroutine without parking. Call outside a scope.
void back_off_for_goroutine(unsigned round) noexcept;

}  // namespace weft::sched
