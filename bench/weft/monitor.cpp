// What the runtime's monitor thread costs: its share of a core and its wake-ups, under three loads and when idle.
#include <weft/weft.hpp>

#include <chrono>
#include <concepts>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

#include "common/measure.hpp"
#include "weft/load.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

struct thread_usage {
  int64_t running_ns = 0;
  int64_t times_run = 0;
};

thread_usage monitor_usage() {
  for (const auto& thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
    std::string name;
    std::ifstream{thread.path() / "comm"} >> name;
    if (name != "weft-monitor") continue;
    thread_usage usage;
    int64_t waiting_ns = 0;
    if (std::ifstream{thread.path() / "schedstat"} >> usage.running_ns >> waiting_ns >> usage.times_run) return usage;
  }
  throw std::runtime_error{"found no thread named weft-monitor with a schedstat file"};
}

// Called on the main thread, whose sleep the runtime does not see.
void observe(const std::string& load) {
  sleep_thread(100ms);  // lets the monitor settle
  const thread_usage before = monitor_usage();
  const stopwatch clock;
  sleep_thread(1s);
  const thread_usage after = monitor_usage();
  const duration time = clock.elapsed();
  print_result("monitor/" + load + "/cpu",
               100 * ns_per_op(duration{after.running_ns - before.running_ns}, time.count()), "%");
  print_result("monitor/" + load + "/wakeups", per_second(after.times_run - before.times_run, time), "1/s");
}

template <std::invocable Step>
void observe_under(const std::string& name, Step step) {
  background_load load{step};
  observe(name);
  load.finish();
}

}  // namespace
}  // namespace bench

int main() {
  bench::observe_under("yielding", [] { weft::yield(); });
  bench::observe_under("spinning", bench::spin);
  bench::observe_under("blocking", [] {
    bench::sleep_thread(std::chrono::milliseconds{2});
    weft::yield();
  });
  bench::observe("idle");
}
