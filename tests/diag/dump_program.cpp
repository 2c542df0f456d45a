// Programs that crash, deadlock or stop for a debugger: `dump_program NAME`. Each first parks a few goroutines.
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>

#include "programs/scenario.hpp"

namespace weft_test {

// Makes a call no tail call, and keeps functions with the same code apart.
volatile int returns = 0;

[[gnu::noinline]] void await_forever(const weft::chan<int>& never) {
  never.recv();
  returns = 1;
}

[[gnu::noinline]] void serve_customer(const weft::chan<int>& never) {
  await_forever(never);
  returns = 2;
}

[[gnu::noinline]] void compute_forever() {
  while (returns >= 0) {
  }
}

[[gnu::noinline]] void fail_with(int signal) {
  std::raise(signal);
  returns = 3;
}

[[gnu::noinline]] void write_nowhere() {
  *reinterpret_cast<volatile int*>(static_cast<std::uintptr_t>(returns + 8)) = 1;
}

[[gnu::noinline]] void throw_up() {
  if (returns == 0) throw std::runtime_error{"out of luck"};
}

// Where a debugger stops.
extern "C" [[gnu::noinline]] void all_is_parked() { returns = 4; }

namespace {

void park_bystander() {
  const weft::chan<int> never;
  weft::go({.name = "bystander"}, [never] { serve_customer(never); });
  const auto is_parked = [](const weft::debug::goroutine_info& each) { return each.waiting; };
  require(eventually([&] { return std::ranges::any_of(weft::debug::goroutines(), is_parked); }), "it parks");
}

void as_culprit(void (*deed)()) { weft::async({.name = "culprit"}, deed).get(); }

void crash_in_a_crowd() {
  park_crowd(scaled(20'000, 2'000, 400), weft::chan<int>{});
  as_culprit([] { fail_with(SIGABRT); });
}

// The signal comes while main is about to return 0.
void crash_as_main_returns() {
  weft::go({.name = "culprit"}, [] { std::abort(); });
  // The headline shows that the handler has begun.
  while (lseek(STDERR_FILENO, 0, SEEK_CUR) == 0) {
  }
}

// With one arena, glibc aborts while it holds the lock that every allocation needs.
[[gnu::noinline]] void free_twice() {
  void* volatile block = std::malloc(4000);
  void* volatile fence = std::malloc(4000);
  std::free(block);
  std::free(block);
  std::free(fence);
}

void crash_with_nobody_reading() {
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_NONBLOCK) == 0, "a pipe");
  while (write(ends[1], "x", 1) == 1) {
  }
  fcntl(ends[1], F_SETFL, 0);
  dup2(ends[1], STDERR_FILENO);
  as_culprit([] { fail_with(SIGFPE); });
}

void quit_from_outside() {
  weft::go({.name = "spinner"}, compute_forever);
  weft::sleep_for(5ms);
  kill(getpid(), SIGQUIT);
  weft::sleep_for(patience);
}

void quit_when_subscribed() {
  const weft::signal_subscription quits{SIGQUIT};
  kill(getpid(), SIGQUIT);
  require(quits.channel().recv() == SIGQUIT, "the subscriber gets it");
}

// A handler that is installed late, and calls the one before it.
void quit_when_chained() {
  static struct sigaction earlier{};
  struct sigaction own{};
  own.sa_flags = SA_SIGINFO;
  own.sa_sigaction = [](int number, siginfo_t* info, void* context) { earlier.sa_sigaction(number, info, context); };
  sigaction(SIGQUIT, &own, &earlier);
  fail_with(SIGQUIT);
}

// Before the runtime starts. It returns in the first process of a new namespace, as a container has; the parent passes
// on that one's status.
void become_first_process() {
  if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0) {
    say("no namespace");
    std::_Exit(0);
  }
  if (const pid_t child = fork(); child != 0) {
    int status = 0;
    require(waitpid(child, &status, 0) == child && WIFEXITED(status), "the first process exits");
    std::_Exit(WEXITSTATUS(status));
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  require(getpid() == 1, "it is the first process");
}

// Before the runtime starts.
void claim_signals(std::string_view how) {
  sigset_t quit;
  sigemptyset(&quit);
  sigaddset(&quit, SIGQUIT);
  if (how == "quit_blocked") pthread_sigmask(SIG_BLOCK, &quit, nullptr);
  std::signal(SIGQUIT, how == "quit_ignored" ? SIG_IGN : SIG_DFL);
  if (how == "quit_handled") std::signal(SIGQUIT, [](int) { say("handled"); });
  if (how == "abort_handled") std::signal(SIGABRT, [](int) { std::_Exit(42); });
}

}  // namespace
}  // namespace weft_test

int main(int count, char** arguments) {
  using namespace weft_test;
  const auto quit = [] { fail_with(SIGQUIT); };
  const std::map<std::string_view, void (*)()> programs{
      {"segv", [] { as_culprit(write_nowhere); }},
      {"abort", [] { as_culprit([] { fail_with(SIGABRT); }); }},
      {"abort_handled", [] { as_culprit(std::abort); }},
      {"abort_on_main", [] { fail_with(SIGABRT); }},
      {"terminate", [] { as_culprit(std::terminate); }},
      {"exception", [] { weft::go({.name = "culprit"}, throw_up), weft::sleep_for(patience); }},
      {"overflow", [] { as_culprit([] { descend(1 << 20, [] {}); }); }},
      {"crowd", crash_in_a_crowd},
      {"main_returns", crash_as_main_returns},
      {"double_free", [] { as_culprit(free_twice); }},
      {"nobody_reads", crash_with_nobody_reading},
      {"deadlock", [] { await_forever({}); }},
      {"quit", quit_from_outside},
      {"quit_as_first_process", quit_from_outside},
      {"quit_subscribed", quit_when_subscribed},
      {"quit_chained", quit_when_chained},
      {"quit_blocked", quit},
      {"quit_ignored", quit},
      {"quit_handled", quit},
      {"debugger", [] { as_culprit(all_is_parked); }},
  };
  require(count == 2 && programs.contains(arguments[1]), "the name of a program");
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  if (std::string_view{arguments[1]} == "quit_as_first_process") become_first_process();
  claim_signals(arguments[1]);
  park_bystander();
  programs.at(arguments[1])();
}
