// Getting the stack of a thread that computes. A timer on the thread's CPU clock signals it, which interrupts no
// system call, and the handler unwinds.
//
// The signal is the runtime's own, SIGURG, which no worker blocks. Only where the runtime has no handler for that is
// it SIGPROF, shared with whatever handler the program has by then.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "diag/unwind.hpp"
#include "os/clock.hpp"

namespace weft::diag {

// A timer on a thread's CPU clock.
class thread_timer {
 public:
  // `cookie` tells the handler what the signal is for. If the system refuses, errno says why.
  thread_timer(pid_t thread, void* cookie, os::nanos delay, os::nanos period) noexcept;
  thread_timer(const thread_timer&) = delete;
  thread_timer& operator=(const thread_timer&) = delete;
  ~thread_timer();

  [[nodiscard]] bool is_armed() const noexcept { return id_ >= 0; }

 private:
  int id_;
};

struct sample_mailbox;

// A request for one thread's stack, at the kernel's next tick that finds it computing.
class stack_request {
 public:
  explicit stack_request(pid_t thread) noexcept;
  stack_request(const stack_request&) = delete;
  stack_request& operator=(const stack_request&) = delete;
  ~stack_request();

  // Whether requests can be answered in this build, on this kernel.
  [[nodiscard]] static bool is_supported() noexcept;

  // False if too many are open, or the system has refused a timer.
  [[nodiscard]] bool is_sent() const noexcept { return timer_ && timer_->is_armed(); }
  [[nodiscard]] bool is_answered() const noexcept;
  // Once it is answered: the stack, if the thread was on that goroutine's.
  [[nodiscard]] const trace* stack_of(std::uint64_t goroutine) const noexcept;

 private:
  sample_mailbox* mailbox_ = nullptr;
  std::optional<thread_timer> timer_;
};

// The cookie of timers whose samples go to the sink.
[[nodiscard]] void* periodic_cookie() noexcept;

// Called in the handler, on the sampled thread. `periods` is more than 1 if signals were missed.
using sample_sink = void (*)(const trace& stack, int periods) noexcept;

// When it returns, no call of an earlier sink is in progress. Null takes none.
void set_sample_sink(sample_sink sink) noexcept;

}  // namespace weft::diag
