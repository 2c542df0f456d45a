// A signal handler that shares its signal with the one that the program had before.
#pragma once

#include <csignal>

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

  // Puts the default action back and raises the signal.
  void die() const noexcept;

 private:
  int number_ = 0;
  handler ours_ = nullptr;
  struct sigaction previous_{};
};

}  // namespace weft::os
