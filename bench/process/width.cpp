// What grows with the number of processors, however few are in use: the monitor's round, and a steal.
#include <weft/weft.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <string>
#include <vector>

#include "common/command_line.hpp"
#include "common/measure.hpp"
#include "weft/load.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

// Called on the main thread, whose sleep the runtime does not see.
void observe_monitor(const std::string& load) {
  sleep_thread(50ms);  // lets the monitor settle
  const thread_usage used = watch_thread("weft-monitor", 300ms);
  print_result("width/" + load + "/monitor-round", microseconds(used.running / std::max(used.times_run, int64_t{1})),
               "us");
  print_result("width/" + load + "/monitor-cpu", used.percent(), "%");
}

void observe_one_yielding() {
  std::atomic<bool> stop{false};
  weft::future<void> yielding = weft::async([&] {
    while (!stop) weft::yield();
  });
  observe_monitor("one-busy");
  stop = true;
  yielding.get();
}

void observe_all_yielding() {
  background_load load{[] { weft::yield(); }};
  observe_monitor("all-busy");
  load.finish();
}

duration other_threads_time() {
  timespec own{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
  return cpu_time() - std::chrono::seconds{own.tv_sec} - duration{own.tv_nsec};
}

// The caller never waits, so it keeps its thread, and each goroutine that it starts must be stolen. Between two, it
// computes for long enough that the thief searches in vain and goes to sleep.
void observe_steals() {
  constexpr int64_t steals = 500;
  std::vector<duration> delays;
  const duration before = other_threads_time();
  while (std::ssize(delays) < steals) {
    const stopwatch clock;
    const weft::future<void> stolen = weft::async([&] { delays.push_back(clock.elapsed()); });
    while (!stolen.ready()) {
    }
    for (const stopwatch pause; pause.elapsed() < 500us;) {
    }
  }
  const duration used = other_threads_time() - before;
  std::ranges::sort(delays);
  print_result("width/steal/delay", microseconds(delays[steals / 2]), "us");
  print_result("width/steal/cpu", microseconds(used / steals), "us");
}

}  // namespace
}  // namespace bench

int main() {
  return bench::exit_status("width", "", [] {
    if (weft::max_procs() < 2) throw std::invalid_argument{"a steal needs two processors"};
    weft::run(bench::observe_steals);
    bench::observe_one_yielding();
    bench::observe_all_yielding();
  });
}
