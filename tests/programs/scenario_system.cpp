// Scenarios about what weft shares with the rest of its process: children, signals, memory, threads and CPUs.
#include <execinfo.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <latch>

#include "programs/scenario.hpp"

namespace {
std::atomic<std::size_t> pretended_cpus = 0;
}  // namespace

// Stands in for libc's. The default number of processors has a floor of two, so on a small machine a quota would
// make no difference unless the mask is made to look larger.
extern "C" int sched_getaffinity(pid_t pid, std::size_t cpusetsize, cpu_set_t* cpuset) noexcept {
  std::memset(cpuset, 0, cpusetsize);
  const std::size_t pretended = pretended_cpus;
  for (std::size_t cpu = 0; cpu < pretended; ++cpu) CPU_SET_S(cpu, cpusetsize, cpuset);
  return pretended != 0 || syscall(SYS_sched_getaffinity, pid, cpusetsize, cpuset) > 0 ? 0 : -1;
}

namespace weft_test {
namespace {

int wait_for_child(pid_t child) {
  int status = 0;
  require(waitpid(child, &status, 0) == child, "the child can be waited for");
  return status;
}

void provoke_preemption() {
  in_parallel(weft::max_procs() + 2, [](int /*spinner*/) { spin_for(60ms); });
}

// Children report on a shared file: their blocked and ignored signals, and their descriptors.
SCENARIO(start_children) {
  const int report = memfd_create("report", 0);
  const std::string path = "/proc/self/fd/" + std::to_string(report);
  std::string script = "echo $(grep -E 'SigBlk|SigIgn' /proc/self/status) $(ls /proc/self/fd) >" + path;
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  const std::array<char*, 4> arguments{shell.data(), flag.data(), script.data(), nullptr};
  const auto reports = [&] {
    std::string all;
    const auto collect = [&](int status) {
      require(status == 0, "the child succeeds");
      all += first_line(path) + '\n';
    };
    pid_t child = fork();
    if (child == 0) _exit(execv(arguments[0], arguments.data()));
    collect(wait_for_child(child));
    require(posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0, "posix_spawn works");
    collect(wait_for_child(child));
    collect(std::system(script.c_str()));  // NOLINT(cert-env33-c,concurrency-mt-unsafe): it is what is tested.
    return all;
  };
  std::thread{[] {}}.join();  // The first thread changes how libc sets up its own signals.
  const std::string without_weft = reports();
  require(without_weft.contains("SigBlk"), "the children report");
  provoke_preemption();
  const std::string with_weft = weft::run(reports);
  require(with_weft == without_weft, without_weft + "but got:\n" + with_weft);
}

void fork_and_call(void (*call)()) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(10);
    call();
    _exit(0);
  }
  main_status = wait_for_child(child) == 0 ? 0 : 1;
}

SCENARIO(call_after_fork) {
  weft::run([] {});
  fork_and_call([] { weft::run([] {}); });
}

SCENARIO(wait_after_fork_in_goroutine) {
  weft::run([] { fork_and_call([] { weft::sleep_for(1ms); }); });
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  require(sigaction(signal, &action, nullptr) == 0, "the handler is installed");
}

volatile char* forbidden_page() {
  return static_cast<char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0));
}

SCENARIO(own_signal_handlers) {
  static std::atomic<int> signals = 0;
  static std::atomic<int> faults = 0;
  for (const int signal : {SIGURG, SIGPROF}) handle(signal, [](int, siginfo_t*, void*) { ++signals; });
  handle(SIGSEGV, [](int, siginfo_t* info, void*) {
    ++faults;
    mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
  });
  provoke_preemption();
  require(signals == 0, "none of weft's signals reaches the program");
  const auto signal_and_fault = [] {
    const int before = signals;
    for (const int signal : {SIGURG, SIGPROF}) raise(signal);
    require(eventually([&] { return signals == before + 2; }), "signals to a thread arrive");
    kill(getpid(), SIGURG);
    require(eventually([&] { return signals == before + 3; }), "a signal to the process arrives");
    *forbidden_page() = 1;
  };
  signal_and_fault();
  weft::run(signal_and_fault);
  require(faults == 2, "the program's handler repairs each fault");
}

// The usual way to take SIGTERM: block it before any thread starts. A thread of weft's that unblocked it would die.
SCENARIO(sigwait) {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &mask, nullptr);
  provoke_preemption();
  kill(getpid(), SIGTERM);
  int taken = 0;
  require(sigwait(&mask, &taken) == 0 && taken == SIGTERM, "sigwait gets the signal");
}

SCENARIO(wild_write) {
  weft::run([] { *forbidden_page() = 1; });
}

SCENARIO(profiler) {
  static std::atomic<int> samples = 0;
  static std::atomic<bool> ran_away = false;
  static constexpr auto sample = [](int, siginfo_t*, void*) {
    std::array<void*, 64> frames{};
    if (backtrace(frames.data(), frames.size()) == frames.size()) ran_away = true;
    ++samples;
  };
  sample(0, nullptr, nullptr);  // The first call loads the unwinder, which a handler must not do.
  handle(SIGPROF, sample);
  std::atomic<pid_t> target = gettid();
  const auto enough = [end = steady_clock::now() + 1s] {
    return samples > 3000 || (samples > 100 && steady_clock::now() > end);
  };
  const std::jthread profiler{[&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      tgkill(getpid(), target, SIGPROF);
      std::this_thread::sleep_for(20us);
    }
  }};
  weft::run([&] {
    const weft::chan<int> ball;
    weft::go([ball] {
      while (ball.recv()) weft::yield();
    });
    while (!enough()) {
      target = gettid();
      for (int i = 0; i < 100; ++i) ball.send(i);
      in_parallel(10, [](int /*newcomer*/) {});
    }
    ball.close();
  });
  require(!ran_away, "the unwinder stops at the goroutine's entry");
}

void park_and_release(int count, std::invocable auto while_parked) {
  const weft::chan<int> gate;
  weft::run([&] { park_crowd(count, gate); });
  while_parked();
  gate.close();
  require(eventually([] { return weft::goroutine_count() == 0; }), "all of them end");
}

SCENARIO(million_parked) {
  park_and_release(1'000'000, [] { require(weft::goroutine_count() >= 1'000'000, "all of them are alive"); });
}

// The promise is ten seconds. The wait is a plain one, so that it is an idle runtime that gives things back.
bool goes_back(std::predicate auto returned) {
  for (int i = 0; i < 120 && !returned(); ++i) std::this_thread::sleep_for(100ms);
  return returned();
}

SCENARIO(memory_burst) {
  const auto resident = [] { return status_field("VmRSS:") + status_field("VmPTE:"); };
  const long before = weft::run(resident);
  long peak = 0;
  park_and_release(200'000, [&] { peak = resident(); });
  const bool returned = goes_back([&] { return resident() - before < (peak - before) / 10; });
  require(returned, "nine tenths of " + std::to_string(peak) + " KiB go back, not to " + std::to_string(resident()));
}

// Each wake-up ends in one. The involuntary switches tell how busy the machine is, and nothing of this process.
long times_asleep() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

SCENARIO(thread_burst_then_idle) {
  constexpr int count = scaled(1000, 300, 100);
  std::latch all_blocked{count};
  in_parallel(count, [&](int /*worker*/) { all_blocked.arrive_and_wait(); });
  require(weft::debug::stats().threads_created >= count, "each blocked goroutine had a thread");
  require(goes_back([] { return status_field("Threads:") <= weft::max_procs() + 10; }), "spare threads retire");
  weft::go([] { weft::sleep_for(1h); });
  std::this_thread::sleep_for(200ms);
  const long before = times_asleep();
  const std::clock_t cpu_before = std::clock();
  std::this_thread::sleep_for(1s);
  const long wake_ups = times_asleep() - before;
  require(wake_ups <= scaled(10, 10, 40), "an idle process sleeps, but it woke " + std::to_string(wake_ups) + " times");
  require(std::clock() - cpu_before < CLOCKS_PER_SEC / 20, "an idle process uses no CPU");
}

void block_many_threads() {
  in_parallel(60, [](int /*worker*/) { std::this_thread::sleep_for(10ms); });
  provoke_preemption();
}

SCENARIO(thread_cap) {
  weft::set_max_threads(6);
  block_many_threads();
  constexpr int helpers = 3;  // The cap is on the threads that run goroutines.
  require(weft::debug::stats().threads <= 6 + helpers, "the cap holds");
}

SCENARIO(threads_refused) {
  constexpr uid_t nobody = 65534;
  require(geteuid() != 0 || setuid(nobody) == 0, "root, which the limit does not bind, can be given up");
  weft::run([] {});
  const rlimit no_more{.rlim_cur = 1, .rlim_max = 1};
  require(setrlimit(RLIMIT_NPROC, &no_more) == 0, "the limit can be lowered");
  block_many_threads();
  std::_Exit(0);  // The leak checker would need a thread.
}

SCENARIO(print_max_procs) {
  pretended_cpus = 8;
  say(std::to_string(weft::run(&weft::max_procs)));
}

// Keeps the runtime at work meanwhile, since an idle one does not look for changes.
void require_procs(int expected, std::source_location where = std::source_location::current()) {
  const bool reached = weft::run([=] { return eventually([=] { return weft::max_procs() == expected; }, 10s); });
  require(reached, std::to_string(expected) + " processors, not " + std::to_string(weft::max_procs()), where);
}

SCENARIO(follow_affinity) {
  pretended_cpus = 1;
  require(weft::max_procs() == 1, "the mask is read at the start");
  pretended_cpus = 2;
  require_procs(2);
  weft::set_max_procs(3);
  pretended_cpus = 1;
  weft::run([] { require(!eventually([] { return weft::max_procs() != 3; }, 1500ms), "a value that was set stays"); });
  weft::reset_max_procs();
  require(weft::max_procs() == 1, "the default is back");
}

SCENARIO(follow_cgroup) {
  const char* const given = std::getenv("TEST_CGROUP");  // NOLINT(concurrency-mt-unsafe): no thread has started.
  require(given != nullptr, "TEST_CGROUP names a cgroup with a child called leaf");
  const std::filesystem::path parent = given;
  const auto set = [&](const char* file, long value) {
    require(!(std::ofstream{parent / file} << value << std::flush).fail(), file);
  };
  pretended_cpus = 8;
  set("cpu.cfs_quota_us", 450'000);
  set("leaf/cgroup.procs", getpid());
  require(weft::max_procs() == 5, "a limit on the parent alone counts, rounded up");
  set("leaf/cpu.cfs_quota_us", 50'000);
  require_procs(2);
  set("cgroup.procs", getpid());
  require_procs(5);
}

}  // namespace
}  // namespace weft_test
