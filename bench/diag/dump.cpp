// What a dump of 100,000 parked goroutines takes, and the longest that it keeps any processor from other work.
// go/dump is its twin.
#include <algorithm>
#include <atomic>

#include <weft/weft.hpp>

#include "common/measure.hpp"

namespace {

using namespace std::chrono_literals;

constexpr int crowd = 100'000;

[[gnu::noinline]] void await_gate(weft::wait_group& started, const weft::chan<int>& gate) {
  started.done();
  gate.recv();
}

// The longest time between two turns of a goroutine that only yields.
bench::duration longest_gap(const std::atomic<bool>& done) {
  bench::duration longest{};
  while (!done.load()) {
    const bench::stopwatch gap;
    weft::yield();
    longest = std::max(longest, gap.elapsed());
  }
  return longest;
}

void time_dump(std::string_view name) {
  const bench::stopwatch watch;
  const std::string dump = weft::debug::goroutine_dump();
  bench::print_result(name, bench::milliseconds(watch.elapsed()), "ms");
  if (std::ranges::count(dump, '[') < crowd) throw std::runtime_error{"goroutines are missing from the dump"};
}

}  // namespace

int main() {
  weft::run([] {
    const weft::chan<int> gate;
    weft::wait_group started;
    started.add(crowd);
    for (int i = 0; i < crowd; ++i) weft::go([&] { await_gate(started, gate); });
    started.wait();
    time_dump("dump/first");
    time_dump("dump/later");

    std::atomic<bool> done = false;
    std::vector<weft::future<bench::duration>> watchers(static_cast<std::size_t>(weft::max_procs()));
    for (auto& each : watchers) each = weft::async([&] { return longest_gap(done); });
    weft::sleep_for(10ms);
    static_cast<void>(weft::debug::goroutine_dump());
    done.store(true);
    bench::duration longest{};
    for (auto& each : watchers) longest = std::max(longest, each.get());
    bench::print_result("dump/longest-stall", bench::milliseconds(longest), "ms");
  });
}
