// The sampling signal's handler, and the mailboxes that it answers in.
//
// A signal may come after its timer has been deleted, so mailboxes are never freed, and the handler writes one only
// after it has moved its state from its own id to `writing`. A late signal at worst answers a newer request of its own
// thread.
#include "diag/sampler.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <functional>

#include "diag/caller.hpp"
#include "os/log.hpp"
#include "os/signal.hpp"
#include "preempt/suspend.hpp"
#include "sched/services.hpp"

namespace weft::diag {

struct sample_mailbox {
  // `state` is one of these, or the id of the thread whose answer is awaited.
  enum : pid_t { free = 0, writing = -1, answered = -2 };

  std::atomic<pid_t> state{free};
  std::uint64_t goroutine = 0;
  trace stack{};
};

namespace {

using detail::real_atomics;

constinit std::array<sample_mailbox, 256> mailboxes;
constinit std::atomic<sample_sink> current_sink{nullptr};
constinit std::atomic<int> sink_calls{0};
constinit os::lock installing;
os::shared_signal profiling_signal;

void on_profiling_signal(int /*number*/, siginfo_t* info, void* context) noexcept {
  if (!sched::services::take_sample(*info, context)) profiling_signal.pass_on(info, context);
}

int sampling_signal() noexcept {
  if (preempt::can_suspend()) return SIGURG;
  const os::locked guard{installing};
  if (!profiling_signal.is_installed()) profiling_signal.install(SIGPROF, on_profiling_signal);
  return SIGPROF;
}

// What pthread_getcpuclockid() makes of a thread's id: the kernel's MAKE_THREAD_CPUCLOCK, for CPUCLOCK_SCHED.
clockid_t cpu_clock_of(pid_t thread) noexcept {
  return static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3U | 6U);
}

void answer(sample_mailbox& mailbox, const fiber::position& at) noexcept {
  if (pid_t self = gettid(); !mailbox.state.compare_exchange_strong(self, sample_mailbox::writing)) return;
  const sched::goroutine* const running = calling_goroutine();
  // In a switch, the thread names the next goroutine before it moves to its stack.
  const bool on_its_stack = running != nullptr && stack_memory::of(*running->stack).holds(at.sp);
  mailbox.goroutine = on_its_stack ? running->id.load() : 0;
  unwind_own(at, stop::interrupted, mailbox.stack);
  mailbox.state.store(sample_mailbox::answered);
}

void feed_sink(const fiber::position& at, int periods) noexcept {
  sink_calls.fetch_add(1);
  if (const sample_sink sink = current_sink.load()) {
    trace stack;
    unwind_own(at, stop::interrupted, stack);
    sink(stack, periods);
  }
  sink_calls.fetch_sub(1);
}

}  // namespace

thread_timer::thread_timer(pid_t thread, void* cookie, os::nanos delay, os::nanos period) noexcept
    : id_(os::make_timer(cpu_clock_of(thread), thread, sampling_signal(), cookie)) {
  if (is_armed()) os::set_timer(id_, delay, period);
}

thread_timer::~thread_timer() {
  if (is_armed()) os::delete_timer(id_);
}

stack_request::stack_request(pid_t thread) noexcept {
  for (sample_mailbox& each : mailboxes) {
    if (pid_t seen = sample_mailbox::free; !each.state.compare_exchange_strong(seen, thread)) continue;
    mailbox_ = &each;
    timer_.emplace(thread, mailbox_, os::microsecond, 0);
    return;
  }
}

stack_request::~stack_request() {
  timer_.reset();
  for (unsigned round = 0; mailbox_ != nullptr; real_atomics::back_off(round++)) {
    pid_t seen = mailbox_->state.load();
    if (seen != sample_mailbox::writing && mailbox_->state.compare_exchange_strong(seen, sample_mailbox::free)) return;
  }
}

// ThreadSanitizer holds a signal back until the stack has changed.
bool stack_request::is_supported() noexcept { return !detail::race::enabled && preempt::kernel_defers_timer_signals(); }

bool stack_request::is_answered() const noexcept {
  return mailbox_ != nullptr && mailbox_->state.load() == sample_mailbox::answered;
}

const trace* stack_request::stack_of(std::uint64_t goroutine) const noexcept {
  return mailbox_->goroutine == goroutine ? &mailbox_->stack : nullptr;
}

void* periodic_cookie() noexcept { return &current_sink; }

void set_sample_sink(sample_sink sink) noexcept {
  current_sink.store(sink);
  for (unsigned round = 0; sink_calls.load() != 0; ++round) real_atomics::back_off(round);
}

}  // namespace weft::diag

bool weft::sched::services::take_sample(const siginfo_t& info, const void* context) noexcept {
  if (info.si_code != SI_TIMER) return false;
  void* const cookie = info.si_value.sival_ptr;
  const bool is_request = std::greater_equal<const void*>{}(cookie, &diag::mailboxes.front()) &&
                          std::less_equal<const void*>{}(cookie, &diag::mailboxes.back());
  if (!is_request && cookie != diag::periodic_cookie()) return false;
  const os::errno_keeper keeper;
  const detail::race::hidden hidden;
  const fiber::position at = fiber::position::interrupted(context);
  if (is_request) {
    diag::answer(*static_cast<diag::sample_mailbox*>(cookie), at);
  } else {
    diag::feed_sink(at, 1 + info.si_overrun);
  }
  return true;
}
