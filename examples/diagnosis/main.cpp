// Programs with one fault each, and what weft::debug says of them.
//
// Usage: example-diagnosis leak|threads|spinning|skew|lock|quota|healthy
// It exits with 0 once the fault has been diagnosed, or with 77 if this machine cannot show it.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include <weft/debug/diagnosis.hpp>
#include <weft/debug/snapshot.hpp>
#include <weft/weft.hpp>

using namespace std::chrono_literals;
using weft::debug::problem;

namespace {

// About a microsecond for each unit.
[[gnu::noinline]] void compute(int units) {
  for (volatile int step = 0; step < 1000 * units;) step = step + 1;
}

template <std::invocable Step>
void repeat_on(int goroutines, std::string_view name, const Step& step) {
  for (int started = 0; started != goroutines; ++started) {
    weft::go({.name = name}, [step] {
      for (;;) step();
    });
  }
}

// Each request gives up on its backend, whose answer then has nobody to take it.
void leak() {
  repeat_on(1, "requests", [] {
    const weft::chan<int> answer;  // with room for one value, nothing would leak
    weft::go({.name = "backend call"}, [answer] {
      weft::sleep_for(20ms);
      answer.send(42);
    });
    weft::select(weft::on_recv(answer), weft::on_timeout(10ms));
  });
}

// A client library that blocks, called by every request at once.
void exhaust_threads() {
  repeat_on(64, "legacy client", [] { std::this_thread::sleep_for(500ms); });
}

// Polling, where a channel should be.
void spin() {
  repeat_on(1, "poller", [] { weft::sleep_for(10us); });
}

// The reader does nearly all the work itself, and hands out what little is left.
void skew() {
  repeat_on(1, "reader", [] {
    compute(50);
    weft::go([] { compute(1); });
  });
}

void contend() {
  static weft::mutex cache_lock;
  repeat_on(32, "cache user", [] {
    const std::lock_guard guard{cache_lock};
    compute(50);
  });
}

// Under a CPU quota, as with `systemd-run --scope -p CPUQuota=50%`, these four processors are too many.
void overspend() {
  repeat_on(4, "cruncher", [] { compute(1000); });
}

// Producers and workers with enough to do, a lock that is held briefly, and goroutines that come and go.
void work_well() {
  static weft::mutex totals_lock;
  const weft::chan<int> jobs{64};
  repeat_on(2, "producer", [jobs] { jobs.send(200); });
  repeat_on(16, "worker", [jobs] {
    const int size = jobs.recv().value();
    weft::future<void> half = weft::async([size] { compute(size); });
    compute(size);
    half.get();
    const std::lock_guard guard{totals_lock};
  });
}

struct mode {
  std::string_view name;
  void (*start)();
  std::optional<problem> fault;
};

constexpr std::array<mode, 7> modes{{{"leak", leak, problem::goroutine_leak},
                                     {"threads", exhaust_threads, problem::thread_exhaustion},
                                     {"spinning", spin, problem::spinning},
                                     {"skew", skew, problem::skewed_load},
                                     {"lock", contend, problem::hot_lock},
                                     {"quota", overspend, problem::over_quota},
                                     {"healthy", work_well, std::nullopt}}};

// As a monitor would, it goes on watching: a fault of speed shows only while the machine lets the program run.
bool is_diagnosed(std::optional<problem> fault) {
  weft::debug::diagnostician doctor;
  for (const weft::time_point end = weft::now() + 1min; weft::now() < end;) {
    const std::vector<weft::debug::finding> found = doctor.watch(1s);
    std::fputs(weft::debug::to_string(found).c_str(), stdout);
    if (!fault) return found.empty();
    if (std::ranges::count(found, *fault, &weft::debug::finding::kind) != 0) return true;
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  const auto* const chosen = std::ranges::find(modes, argc == 2 ? argv[1] : "", &mode::name);
  if (chosen == modes.end()) {
    std::fputs("usage: example-diagnosis leak|threads|spinning|skew|lock|quota|healthy\n", stderr);
    return 2;
  }
  const weft::debug::scheduler_snapshot machine = weft::debug::snapshot();
  if ((chosen->fault == problem::over_quota && machine.cpu_quota.value_or(4) > 3) ||
      (chosen->fault == problem::spinning && machine.cpus < 2)) {
    std::puts("`quota` needs a CPU quota of at most 3, and `spinning` needs two CPUs");
    return 77;
  }
  weft::set_max_procs(chosen->fault || !machine.cpu_quota ? 4 : 2);
  chosen->start();
  return is_diagnosed(chosen->fault) ? 0 : 1;
}
