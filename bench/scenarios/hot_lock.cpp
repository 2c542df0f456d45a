// One hot lock at 1, 2, 16 and 64 processors. Off is std::mutex, and on is weft::mutex.
// The figure is the most that gets through, so 256 goroutines always have an update to make. Each spends about as
// long outside the lock as inside it.
#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include <weft/weft.hpp>

#include "common/measure.hpp"
#include "report.hpp"

namespace {

using namespace std::chrono_literals;

constexpr std::array proc_counts{1, 2, 16, 64};
constexpr std::uint64_t clients = 256;
constexpr int updates_per_request = 64;

std::uint64_t mix(std::uint64_t key) {
  for (int round = 0; round < 32; ++round) key = (key ^ (key >> 29U)) * 0xbf58476d1ce4e5b9U;
  return key;
}

template <class Mutex>
double updates_per_second() {
  Mutex guard;
  std::array<std::uint64_t, 64> table{};
  std::int64_t updates = 0;
  std::atomic<bool> stop{false};
  weft::wait_group running;
  const bench::stopwatch clock;
  for (std::uint64_t client = 1; client <= clients; ++client) {
    running.go([&, key = client]() mutable {
      for (; !stop; weft::yield()) {
        for (int made = 0; made < updates_per_request; ++made) {
          key = mix(key);
          const std::lock_guard locked{guard};
          std::uint64_t& entry = table[key % table.size()];
          entry = mix(entry + key);
          ++updates;
        }
      }
    });
  }
  weft::sleep_for(1s);
  stop = true;
  running.wait();
  return bench::per_second(updates, clock.elapsed());
}

}  // namespace

int main() {
  std::vector<double> off;
  std::vector<double> on;
  for (const int procs : proc_counts) {
    weft::set_max_procs(procs);
    off.push_back(updates_per_second<std::mutex>());
    on.push_back(updates_per_second<weft::mutex>());
    scenario::report({"throughput at P = " + std::to_string(procs), "updates/s", off.back(), on.back()});
  }
  const auto last_of_best = [](const std::vector<double>& rates) {
    return 100 * rates.back() / std::ranges::max(rates);
  };
  scenario::report(
      {"the last against the best", "%", last_of_best(off), last_of_best(on), "at least 80%", last_of_best(on) >= 80});
}
