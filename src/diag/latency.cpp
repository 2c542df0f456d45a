// A goroutine that becomes runnable gets a stamp in its annex: the time if it is sampled, else 0. Its events never
// overlap, so the stamp needs no lock. The counts are relaxed: they are only added up.
#include "diag/latency.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "diag/annex.hpp"
#include "sched/machine.hpp"

namespace weft::diag {
namespace {

using os::nanos;
using sched::event_kind;

// 1, 2.5 and 5 times each power of ten, from 1 us to 5 s.
constexpr auto bounds = [] {
  std::array<nanos, 21> all{1000, 2500, 5000};
  for (std::size_t index = 3; index != all.size(); ++index) all[index] = 10 * all[index - 3];
  return all;
}();

struct alignas(64) shard {
  std::array<std::atomic<std::uint64_t>, bounds.size() + 1> counts;
  std::atomic<nanos> sum;
};

constinit std::array<shard, 16> shards{};

// Mixed, so that a program whose events come in a cycle has every part of that sampled.
bool is_sampled(const sched::machine& reporter) noexcept {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  const std::uint64_t spread = reporter.reports.read() * golden_ratio;
  return ((spread ^ spread >> 32U) * golden_ratio) >> 61U == 0;
}

[[gnu::noinline]] void count(shard& into, nanos since) noexcept {
  const nanos waited = os::now() - since;
  const auto bucket = static_cast<std::size_t>(std::ranges::lower_bound(bounds, waited) - bounds.begin());
  into.counts[bucket].fetch_add(1, std::memory_order_relaxed);
  into.sum.fetch_add(waited, std::memory_order_relaxed);
}

void observe(sched::machine& reporter, const sched::event& happened) noexcept {
  if (happened.g == nullptr || happened.kind == event_kind::parked || happened.kind == event_kind::ended) return;
  nanos& stamp = annex_part<nanos, latency_annex, waits_annex>(*happened.g);
  if (happened.kind == event_kind::resumed && stamp != 0) count(shards[reporter.number % shards.size()], stamp);
  if (happened.kind != event_kind::resumed && is_sampled(reporter)) {
    stamp = os::now();
  } else if (stamp != 0) {
    stamp = 0;
  }
}

double seconds(nanos length) noexcept { return static_cast<double>(length) / os::second; }

}  // namespace

metrics::distribution scheduling_latency() {
  static constinit std::once_flag begun;
  std::call_once(begun, sched::subscribe, observe);
  metrics::distribution seen;
  for (const nanos bound : bounds) seen.bounds.push_back(seconds(bound));
  seen.counts.resize(bounds.size() + 1);
  for (const shard& each : shards) {
    for (std::size_t bucket = 0; bucket != seen.counts.size(); ++bucket) {
      seen.counts[bucket] += each.counts[bucket].load(std::memory_order_relaxed);
    }
    seen.sum += seconds(each.sum.load(std::memory_order_relaxed));
  }
  return seen;
}

}  // namespace weft::diag
