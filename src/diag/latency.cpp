// A goroutine that becomes runnable gets a stamp in its annex: the time if it is sampled, else 0. Its events never
// overlap, so the stamp needs no lock. The counts are relaxed: they are only added up.
//
// Listening to every event would double the cost of a switch. So each of the monitor's rounds hands out a few tickets,
// and the observer listens only while one is unused, or is with a goroutine that has yet to run.
#include "diag/latency.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "diag/annex.hpp"
#include "sched/group.hpp"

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

struct alignas(64) histogram_shard {
  std::array<std::atomic<std::uint64_t>, bounds.size() + 1> counts;
  std::atomic<nanos> sum;
};

constinit std::array<histogram_shard, 16> shards{};

constexpr int tickets_per_round = 16;
constinit std::atomic<int> unused_tickets{0};  // below 0 it means 0
constinit std::atomic<int> open_tickets{0};    // the unused ones too

void hand_out_tickets() noexcept {
  if (unused_tickets.load() == tickets_per_round) return;
  // They count as open before anyone can use one.
  if (open_tickets.fetch_add(tickets_per_round) == 0) sched::resume_listening();
  const int replaced = std::max(unused_tickets.exchange(tickets_per_round), 0);
  if (replaced != 0 && open_tickets.fetch_sub(replaced) == replaced) sched::pause_listening();
}

bool take_ticket() noexcept { return unused_tickets.load() > 0 && unused_tickets.fetch_sub(1) > 0; }

// Mixed, so that a program whose events come in a cycle has every part of that sampled.
bool is_sampled(const sched::machine& reporter) noexcept {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  const std::uint64_t spread = reporter.reports.read() * golden_ratio;
  return ((spread ^ spread >> 32U) * golden_ratio) >> 61U == 0;
}

[[gnu::noinline]] void count(histogram_shard& into, nanos since) noexcept {
  const nanos waited = os::now() - since;
  const auto bucket = static_cast<std::size_t>(std::ranges::lower_bound(bounds, waited) - bounds.begin());
  into.counts[bucket].fetch_add(1, std::memory_order_relaxed);
  into.sum.fetch_add(waited, std::memory_order_relaxed);
}

void time_queueing(sched::machine& reporter, const sched::event& happened) noexcept {
  if (happened.g == nullptr || reporter.group().is_simulated()) return;
  nanos& stamp = annex_part<nanos, latency_annex, waits_annex>(*happened.g);
  if (stamp != 0) {
    if (happened.kind == event_kind::resumed) count(shards[reporter.number % shards.size()], stamp);
    stamp = 0;
    if (open_tickets.fetch_sub(1) == 1) sched::pause_listening();
  }
  if (sched::status_after(happened.kind) == sched::g_status::runnable && is_sampled(reporter) && take_ticket()) {
    stamp = os::now();
  }
}

void begin_sampling() noexcept {
  const detail::race::hidden hidden;
  sched::subscribe(time_queueing);
  hand_out_tickets();
  sched::pause_listening();
  sched::on_monitor_round.store(hand_out_tickets);
}

double seconds(nanos length) noexcept { return static_cast<double>(length) / os::second; }

}  // namespace

metrics::distribution scheduling_latency() {
  static constinit std::once_flag begun;
  std::call_once(begun, begin_sampling);
  metrics::distribution seen;
  for (const nanos bound : bounds) seen.bounds.push_back(seconds(bound));
  seen.counts.resize(bounds.size() + 1);
  for (const histogram_shard& each : shards) {
    for (std::size_t bucket = 0; bucket != seen.counts.size(); ++bucket) {
      seen.counts[bucket] += each.counts[bucket].load(std::memory_order_relaxed);
    }
    seen.sum += seconds(each.sum.load(std::memory_order_relaxed));
  }
  return seen;
}

}  // namespace weft::diag
