// A signal handler that shares its signal with the one that the program had before, and timers that signal a thread.
#pragma once

#include <csignal>

#include "os/clock.hpp"

namespace weft::os {

class shared_signal {
 public:
  using handler = void (*)(int, siginfo_t*, void*);

  // The handler runs on the thread's signal stack, and interrupted calls restart.
  void install(int number, handler ours) noexcept;

  // False once the program has put a handler of its own in its place.
  [[nodiscard]] bool is_installed() const noexcept;

  // From our handler: treats the signal as the earlier disposition would have.
  void pass_on(siginfo_t* info, void* context) noexcept;

  // Whether pass_on() would end the process.
  [[nodiscard]] bool is_fatal(const siginfo_t& info) const noexcept;

 private:
  int number_ = 0;
  handler ours_ = nullptr;
  struct sigaction previous_{};
};

// Puts the default action back and raises the signal. In its own handler it arrives when that returns, so a core file
// shows the place of the fault.
void die_of(int number, bool is_fault) noexcept;

// Whether an instruction has raised it, and will again if the handler returns.
[[nodiscard]] inline bool is_fault(const siginfo_t& info) noexcept {
  return info.si_code > 0 && info.si_code != SI_KERNEL;
}

// The kernel's timers, since glibc's wrappers may allocate. Returns an id, or -1 with errno set.
[[nodiscard]] int make_timer(clockid_t clock, pid_t thread, int signal, void* cookie) noexcept;
// A `delay` of 0 disarms it. Relative, since a time that has passed would raise the signal at once, and so interrupt
// a system call.
void set_timer(int id, nanos delay, nanos period = 0) noexcept;
void delete_timer(int id) noexcept;

}  // namespace weft::os
