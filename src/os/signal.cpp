// Sharing a signal with the program.
#include "os/signal.hpp"

#include <pthread.h>

namespace weft::os {

void shared_signal::install(int number, handler ours) noexcept {
  number_ = number;
  ours_ = ours;
  sigaction(number, nullptr, &previous_);
  struct sigaction action{};
  action.sa_sigaction = ours;
  action.sa_mask = previous_.sa_mask;
  // A program whose own handler interrupts calls keeps that; weft's signals come only between calls.
  const bool interrupts =
      previous_.sa_handler != SIG_DFL && previous_.sa_handler != SIG_IGN && (previous_.sa_flags & SA_RESTART) == 0;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | (interrupts ? 0 : SA_RESTART) | (previous_.sa_flags & SA_NODEFER);
  sigaction(number, &action, nullptr);
}

bool shared_signal::is_installed() const noexcept {
  struct sigaction current{};
  return ours_ != nullptr && sigaction(number_, nullptr, &current) == 0 && current.sa_sigaction == ours_;
}

void shared_signal::pass_on(siginfo_t* info, void* context) noexcept {
  const struct sigaction action = previous_;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    // SIGURG is ignored by default. A fault cannot be ignored, but one that kill() sent can.
    if (number_ != SIGURG && (action.sa_handler == SIG_DFL || info->si_code > 0)) die();
    return;
  }
  if ((static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0) previous_.sa_handler = SIG_DFL;
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(number_, info, context);
  } else {
    action.sa_handler(number_);
  }
}

void shared_signal::die() const noexcept {
  struct sigaction action{};
  action.sa_handler = SIG_DFL;
  sigaction(number_, &action, nullptr);
  // It arrives when the handler returns, so a core file shows the place of the fault.
  pthread_kill(pthread_self(), number_);
}

}  // namespace weft::os
