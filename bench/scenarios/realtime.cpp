// A 1 ms loop with every other core busy. Usage: scenario-realtime [GO_P99_MS]
// Twice as many goroutines as processors run jobs of 500 us. Off is a locked and pinned goroutine, and on is an
// exclusive thread; neither asks for SCHED_FIFO.
#include <sched.h>

#include <weft/exclusive.hpp>

#include "open_loop.hpp"
#include "report.hpp"
#include "weft/load.hpp"
#include "work.hpp"

namespace {

using namespace std::chrono_literals;

constexpr std::size_t periods = 4000;

// A deadline that was missed counts with the lateness that it had at the next wake-up.
double p99_lateness_ms() {
  std::vector<double> late;
  late.reserve(periods);
  const weft::time_point start = weft::now();
  for (weft::time_point due = start + 1ms; late.size() < periods;) {
    weft::sleep_until(due);
    for (const weft::time_point woken = weft::now(); due <= woken && late.size() < periods; due += 1ms) {
      late.push_back(scenario::milliseconds(woken - due));
    }
    scenario::compute(100us);
  }
  return scenario::percentile(std::move(late), 0.99);
}

double locked_and_pinned() {
  const weft::os_thread_lock lock;
  weft::pin_to_cpu(sched_getcpu()).value();
  return p99_lateness_ms();
}

}  // namespace

int main(int argc, char** argv) {
  scenario::compute({});
  bench::background_load load{[] {
    scenario::compute(500us);
    weft::yield();
  }};
  const double off = weft::run(locked_and_pinned);
  const double on = weft::go_exclusive({}, p99_lateness_ms).get();
  load.finish();

  const double go = scenario::figure_from_go(argc, argv);
  scenario::report({"p99 lateness", "ms", off, on, "below off's and a fifth of Go's", on < std::fmin(off, go / 5), go});
}
