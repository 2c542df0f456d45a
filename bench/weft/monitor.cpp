// What the runtime's monitor thread costs: its share of a core and its wake-ups, under three loads and when idle.
#include <weft/weft.hpp>

#include <chrono>
#include <concepts>
#include <string>

#include "common/measure.hpp"
#include "weft/load.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

// Called on the main thread, whose sleep the runtime does not see.
void observe(const std::string& load) {
  sleep_thread(100ms);  // lets the monitor settle
  const thread_usage used = watch_thread("weft-monitor", 1s);
  print_result("monitor/" + load + "/cpu", used.percent(), "%");
  print_result("monitor/" + load + "/wakeups", per_second(used.times_run, used.watched), "1/s");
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
