// Suspending a goroutine that computes without calling weft. It keeps its thread, which waits in a signal handler.
//
// The signal comes from a timer on the thread's CPU clock. The kernel raises that on the way back to user mode, so
// it never interrupts a system call.
#pragma once

#include "sched/machine.hpp"

namespace weft::preempt {

// Whether the kernel raises a CPU timer's signal only on the way back to user mode.
[[nodiscard]] bool kernel_defers_timer_signals() noexcept;

// Installs the handler, where the kernel and the build allow suspension.
void prepare_suspension() noexcept;

// False also while the program has replaced the handler with its own. Goroutines then stop only in a call to weft.
[[nodiscard]] bool can_suspend() noexcept;

// Signals `m` once it has computed for `cpu_time` more, at the kernel's next tick, unless a signal is due already.
// It then stops if it has no P, or is still in its slice_to_suspend. Call it only after can_suspend().
void signal_after(sched::machine& m, os::nanos cpu_time) noexcept;

// For a goroutine that goes on without a P: it must find one, or stop, after `cpu_time`. Without signals, that is at
// its next call of any kind.
void catch_after(sched::machine& m, os::nanos cpu_time, bool signals_work) noexcept;

// Withdraws every signal that is due.
void cancel_signals() noexcept;

// A worker's timer, for as long as its thread lives.
class suspension_timer {
 public:
  explicit suspension_timer(sched::machine& m) noexcept;
  suspension_timer(const suspension_timer&) = delete;
  suspension_timer& operator=(const suspension_timer&) = delete;
  ~suspension_timer();

 private:
  sched::machine& m_;
};

}  // namespace weft::preempt
