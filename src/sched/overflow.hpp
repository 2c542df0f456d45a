// Reporting a stack overflow.
#pragma once

#include <csignal>

namespace weft::sched {

// Installs the handler. Other faults go to the one that the program had.
void watch_for_overflow() noexcept;

// Gives a worker a guarded stack for signal handlers, for as long as this lives.
class signal_stack {
 public:
  signal_stack() noexcept;
  signal_stack(const signal_stack&) = delete;
  signal_stack& operator=(const signal_stack&) = delete;
  ~signal_stack();

 private:
  stack_t previous_{};  // a sanitizer's, which it frees when the thread ends
};

}  // namespace weft::sched
