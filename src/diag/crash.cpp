// The dump with which a process ends: on a fatal signal, on SIGQUIT, and on a deadlock.
//
// A handler may have interrupted malloc, so it only unwinds its own stack, stops the other threads at their next weft
// call, and waits while a helper thread writes the dump. If that thread is stuck, the handler prints its own frames as
// best it can. A timer ends the process if even that hangs. The first signal wins; threads that crash later sleep.
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "diag/caller.hpp"
#include "diag/debugger.hpp"
#include "diag/dump_text.hpp"
#include "diag/roll_call.hpp"
#include "diag/stack_book.hpp"
#include "diag/symbols.hpp"
#include "os/log.hpp"
#include "os/signal.hpp"
#include "preempt/supply.hpp"
#include "sched/census.hpp"
#include "sched/lifetime.hpp"
#include "sched/services.hpp"

namespace weft::diag {
namespace {

using debug::goroutine_info;
using sched::machine;

// SIGSEGV comes by way of the check for a stack overflow.
constexpr std::array fatal_signals{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGQUIT};

constexpr os::nanos longest_dump = 20 * os::second;
constexpr os::nanos longest_stall = 2 * os::second;

// A crash prints every goroutine up to this many. Beyond, it folds those with the same stack, and stops at this size.
constexpr std::size_t most_unfolded = 256;
constexpr std::size_t most_bytes = std::size_t{512} << 10U;

// The handler fills it in before it sets `due`.
struct crash_record {
  std::atomic<pid_t> thread{0};
  int signal = 0;
  std::uint64_t goroutine = 0;
  trace stack{};
  std::atomic<bool> due{false};
  std::atomic<clockid_t> writer_clock{0};
  os::bell written;
};

constinit crash_record crash;
constinit pid_t own_process = 0;

void change_mask(int how, std::initializer_list<int> signals) noexcept {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : signals) sigaddset(&set, number);
  pthread_sigmask(how, &set, nullptr);
}

// Nothing else may end the process, and with another status, while the dump is being written.
void yield_to_crash() noexcept {
  if (crash.thread.load() != 0 && getpid() == own_process) os::sleep_forever();
}

void stop_at_next_call() noexcept {
  for (machine* m = sched::newest_machine(); m != nullptr; m = m->older_record) {
    if (m->role.load() != sched::m_role::helper && m != detail::this_thread()) m->ask(detail::request::frozen);
  }
}

void print_headline(const siginfo_t& info) noexcept {
  os::message text;
  text << "fatal signal SIG" << sigabbrev_np(info.si_signo);
  if (os::is_fault(info)) {
    text << " at address " << hexadecimal{reinterpret_cast<std::uintptr_t>(info.si_addr)}.view();
  }
  const sched::goroutine* const self = calling_goroutine();
  if (self != nullptr && info.si_signo != SIGQUIT) sched::describe(text << " in ", *self);
  (text << "\n").print();
}

// False once the writer has used no CPU time for a while: it waits for a lock that the crash has left held.
bool await_dump() noexcept {
  const os::nanos deadline = os::now() + longest_dump;
  for (os::nanos used = 0; !crash.written.wait(os::now() + longest_stall);) {
    const clockid_t clock = crash.writer_clock.load();
    const os::nanos now_used = clock != 0 ? os::read_clock(clock) : 0;
    if (std::exchange(used, now_used) == now_used || os::now() > deadline) return false;
  }
  return true;
}

std::string thread_text(pid_t thread, std::string_view state, const trace& walked) {
  stack_book book{inner_frames::trimmed};
  const auto stack = book.add(walked.addresses(), walked.end == trace::ending::truncated);
  book.resolve();
  std::string text = "thread " + std::to_string(thread) + " [" + std::string{state} + "]:\n";
  append_stack(text, *stack);
  return text + '\n';
}

std::string folded_dump_of(std::span<const goroutine_info> all) {
  std::string text;
  std::size_t left = all.size();
  for (const debug::stack_group& group : debug::group_by_stack(all)) {
    if (text.size() > most_bytes) return text + "...and " + std::to_string(left) + " more goroutines\n";
    text += to_string(group.first);
    if (group.ids.size() > 1) text += "...and " + std::to_string(group.ids.size() - 1) + " more with this stack\n";
    text += '\n';
    left -= group.ids.size();
  }
  return text;
}

// In steps, so that a slow reader of standard error shows as progress.
void write_in_steps(std::string_view text) noexcept {
  constexpr std::size_t step = 4096;
  for (std::size_t done = 0; done < text.size(); done += step) os::write_error(text.substr(done, step));
}

void write_dump() {
  std::vector<goroutine_info> all = call_roll({crash.goroutine, &crash.stack});
  if (const auto first = std::ranges::find(all, crash.goroutine, &goroutine_info::id); first != all.end()) {
    write_in_steps(to_string(*first) + '\n');
    all.erase(first);
  } else {
    write_in_steps(thread_text(crash.thread.load(), "running", crash.stack));
  }
  if (crash.signal == SIGQUIT) return write_in_steps(dump_of(all));
  const std::string whole = all.size() <= most_unfolded ? dump_of(all) : std::string{};
  write_in_steps(whole.empty() || whole.size() > most_bytes ? folded_dump_of(all) : whole);
}

void on_fatal_signal(int number, siginfo_t* info, void* context) noexcept {
  struct sigaction now{};
  sigaction(number, nullptr, &now);
  if (number == SIGQUIT && now.sa_sigaction != on_fatal_signal) return;  // the program's own handler has passed it on
  // A program that puts this handler back with signal() gets it called with the number alone.
  const bool is_informed = (now.sa_flags & SA_SIGINFO) != 0;
  if (is_informed) sched::services::report_crash(*info, context);
  os::die_of(number, is_informed && os::is_fault(*info));
}

void catch_if_unclaimed(int number) noexcept {
  struct sigaction action{};
  sigaction(number, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return;
  if (number == SIGQUIT && sigismember(&sched::program_signal_mask(), number) == 1) return;
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(number, &action, nullptr);
}

}  // namespace
}  // namespace weft::diag

namespace weft::sched::services {

using diag::crash;

void start_diagnostics() noexcept {
  diag::own_process = getpid();
  std::ranges::for_each(diag::fatal_signals, diag::catch_if_unclaimed);
  WEFT_CHECK(std::atexit(diag::yield_to_crash) == 0, "cannot register an exit handler");
  diag::describe_to_debuggers();
}

void report_crash(const siginfo_t& info, const void* context) noexcept {
  // The child of a fork has no helper thread, and no goroutines to speak of.
  if (getpid() != diag::own_process) return;
  const detail::race::hidden hidden;
  diag::change_mask(SIG_BLOCK, {SIGURG, SIGPIPE});
  const pid_t self = gettid();
  if (pid_t first = 0; !crash.thread.compare_exchange_strong(first, self)) {
    if (first != self) os::sleep_forever();
    // The report has itself crashed, or run out of time.
    diag::change_mask(SIG_UNBLOCK, {crash.signal});
    return os::die_of(crash.signal, false);
  }
  crash.signal = info.si_signo;
  diag::stop_at_next_call();
  const int time_limit = os::make_timer(CLOCK_MONOTONIC, self, crash.signal, nullptr);
  os::set_timer(time_limit, diag::longest_stall);
  diag::change_mask(SIG_UNBLOCK, {crash.signal, SIGSEGV, SIGBUS});

  diag::print_headline(info);
  const goroutine* const faulting = diag::calling_goroutine();
  crash.goroutine = faulting != nullptr ? faulting->id.load() : 0;
  diag::unwind_own(fiber::position::interrupted(context), diag::stop::interrupted, crash.stack);
  os::set_timer(time_limit, 0);
  crash.due.store(true);
  preempt::wake_supply();
  if (!diag::await_dump()) {
    os::set_timer(time_limit, diag::longest_stall);
    (os::message{} << "the dump cannot be completed; this thread's frames, for c++filt:").print();
    diag::print_bare_frames(crash.stack.addresses());
  }
  os::delete_timer(time_limit);
  diag::change_mask(SIG_BLOCK, {crash.signal});
}

void write_crash_report_if_due() noexcept {
  if (!crash.due.load()) return;
  crash.writer_clock.store(machine::of(*detail::this_thread()).cpu_clock);
  // With these blocked, a fault in a damaged heap would end the process at once, by the wrong signal.
  diag::change_mask(SIG_UNBLOCK, {SIGSEGV, SIGBUS});
  try {
    diag::write_dump();
    crash.written.ring();
  } catch (const std::bad_alloc&) {
    // The handler sees no progress, and prints what it can.
  }
  os::sleep_forever();
}

void report_standstill(std::string_view headline) noexcept {
  diag::yield_to_crash();
  os::write_error(std::string{headline} + "\n\n");
  os::write_error(diag::dump_of(diag::call_roll()));
  for (const machine* m = newest_machine(); m != nullptr; m = m->older_record) {
    if (!m->waits_for_good.load()) continue;
    diag::trace walked;
    diag::unwind(m->resting.read(), diag::stop::interrupted, {.asks_kernel = true}, walked);
    os::write_error(diag::thread_text(m->thread_id, text_of(m->own.reason.load()), walked));
  }
}

}  // namespace weft::sched::services
