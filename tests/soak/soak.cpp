// `weft_soak SECONDS` repeats a mixed load, and fails unless memory, threads and descriptors stay flat.
//
// It reads each gauge between rounds. Pools and spare threads make the readings rise and fall, but a leak lifts them
// all: so the lowest of the last quarter is compared with the highest of the second. The first is for warming up.
#include <malloc.h>

#include <algorithm>
#include <array>
#include <climits>

#include "programs/scenario.hpp"
#include "soak/load.hpp"
#include "soak/web.hpp"

namespace weft_test {
namespace {

struct gauge {
  const char* name;
  long (*read)();
  long slack;
  bool is_memory = false;  // a sanitizer holds freed memory back
  long highest_early = 0;
  long lowest_late = LONG_MAX;
};

long heap_kib() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<long>((heap.uordblks + heap.hblkhd) / 1024);
}

long mappings() {
  std::ifstream maps{"/proc/self/maps"};
  return std::count(std::istreambuf_iterator{maps}, {}, '\n');
}

std::array gauges{
    gauge{"resident KiB", [] { return status_field("VmRSS:") + status_field("VmPTE:"); }, 8192, true},
    gauge{"heap KiB", heap_kib, 1024, true},
    gauge{"mappings", mappings, 400, true},
    gauge{"threads", [] { return status_field("Threads:"); }, 64},      // one for each read from the disk
    gauge{"descriptors", [] { return long{open_descriptors()}; }, 24},  // io_uring's and the pools'
    gauge{"goroutines", [] { return static_cast<long>(weft::goroutine_count()); }, 24},
};

// A plain thread runs this, so it sees a round that hangs.
void run_round(const std::vector<activity>& activities) {
  weft::future<void> round = weft::async([&] { run_together(activities); });
  if (!round.wait(weft::with_timeout({}, 3 * patience))) require(false, "progress\n" + weft::debug::goroutine_dump());
  round.get();
}

bool soak(steady_clock::duration length) {
  std::vector<activity> activities = runtime_activities();
  std::ranges::move(web_activities(), std::back_inserter(activities));
  int rounds = 0;
  for (int quarter = 1; quarter <= 4; ++quarter) {
    const auto end = steady_clock::now() + length / 4;
    do {
      const auto began = steady_clock::now();
      run_round(activities);
      ++rounds;
      // The pauses leave the machine to others. Now and then one lets the runtime give back its threads and stacks.
      const steady_clock::duration busy = std::min<steady_clock::duration>(steady_clock::now() - began, 50ms);
      std::this_thread::sleep_for(rounds % 500 == 0 ? 8s : 8 * busy);
      for (gauge& each : gauges) {
        if (quarter == 2) each.highest_early = std::max(each.highest_early, each.read());
        if (quarter == 4) each.lowest_late = std::min(each.lowest_late, each.read());
      }
    } while (steady_clock::now() < end);
  }
  std::printf("%d rounds\n%-14s %14s %14s\n", rounds, "", "highest early", "lowest late");
  bool flat = true;
  for (const gauge& each : gauges) {
    if (sanitized && each.is_memory) continue;
    const bool grew = each.lowest_late > each.highest_early + each.slack;
    std::printf("%-14s %14ld %14ld%s\n", each.name, each.highest_early, each.lowest_late, grew ? "  grew" : "");
    flat = flat && !grew;
  }
  return flat;
}

}  // namespace
}  // namespace weft_test

int main(int argc, char** argv) {
  weft_test::require(argc == 2, "the number of seconds as the only argument");
  return weft_test::soak(std::chrono::seconds{std::stoi(argv[1])}) ? 0 : 1;
}
