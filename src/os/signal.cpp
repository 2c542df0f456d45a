// Sharing a signal with the program, and raising one by a timer.
#include "os/signal.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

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

bool shared_signal::is_fatal(const siginfo_t& info) const noexcept {
  // SIGURG is ignored by default. A fault cannot be ignored, but one that kill() sent can.
  if (previous_.sa_handler == SIG_DFL) return number_ != SIGURG;
  return previous_.sa_handler == SIG_IGN && number_ == SIGSEGV && info.si_code > 0;
}

void shared_signal::pass_on(siginfo_t* info, void* context) noexcept {
  if (is_fatal(*info)) return die_of(number_, is_fault(*info));
  const struct sigaction action = previous_;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
  if ((static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0) previous_.sa_handler = SIG_DFL;
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(number_, info, context);
  } else {
    action.sa_handler(number_);
  }
}

void die_of(int number, bool is_fault) noexcept {
  // The kernel drops a signal with the default action for a container's first process, unless a fault raises it.
  if (getpid() == 1 && !is_fault) _exit(128 + number);
  struct sigaction action{};
  action.sa_handler = SIG_DFL;
  sigaction(number, &action, nullptr);
  pthread_kill(pthread_self(), number);
}

int make_timer(clockid_t clock, pid_t thread, int signal, void* cookie) noexcept {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event.sigev_value.sival_ptr = cookie;
  event._sigev_un._tid = thread;
  int id = -1;
  return syscall(SYS_timer_create, clock, &event, &id) == 0 ? id : -1;
}

void set_timer(int id, nanos delay, nanos period) noexcept {
  const itimerspec setting{.it_interval = to_timespec(period), .it_value = to_timespec(delay)};
  syscall(SYS_timer_settime, id, 0, &setting, nullptr);
}

void delete_timer(int id) noexcept { syscall(SYS_timer_delete, id); }

}  // namespace weft::os
