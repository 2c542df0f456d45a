// Readings of the load, and their differences. The counts of stolen goroutines are relaxed: they are only subtracted.
#include "diag/diagnosis_load.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <numeric>
#include <unordered_map>

#include <weft/thread.hpp>
#include <weft/timer.hpp>

#include "diag/load.hpp"
#include "os/immortal.hpp"
#include "sched/events.hpp"
#include "sched/group.hpp"

namespace weft::diag {
namespace {

struct subscription {
  std::mutex lock;
  int watches = 0;
};

constinit os::immortal<subscription> thefts;
constinit std::array<std::atomic<std::uint64_t>, sched::most_groups> stolen_by_group{};

void count_theft(sched::machine& /*reporter*/, const sched::event& happened) noexcept {
  if (happened.kind != sched::event_kind::stole) return;
  stolen_by_group[happened.p->home->index].fetch_add(happened.count, std::memory_order_relaxed);
}

}  // namespace

struct load_watch::reading {
  reading() {
    const detail::race::hidden hidden;
    for_each_worker([&](const sched::machine& m) { cpu_time[m.thread_id] = os::read_clock(m.cpu_clock); });
    for (const sched::processor_group* const group : sched::groups()) {
      stolen[group->index] = stolen_by_group[group->index].load(std::memory_order_relaxed);
      is_narrowed[group->index] = group->width.load(std::memory_order_relaxed) < group->procs();
    }
  }

  // 0 for a thread that has begun or ended meanwhile. The clock of one that has ended gives the steady clock's time.
  [[nodiscard]] double cpu_since(const reading& before, int thread) const {
    const auto from = before.cpu_time.find(thread);
    const auto to = cpu_time.find(thread);
    if (from == before.cpu_time.end() || to == cpu_time.end()) return 0;
    const std::chrono::nanoseconds used{to->second - from->second};
    return used.count() > 0 && used < 2 * (load.taken - before.load.taken) ? seconds(used) : 0;
  }

  debug::scheduler_snapshot load = read_load();
  std::unordered_map<int, os::nanos> cpu_time;  // by the thread's id
  std::array<std::uint64_t, sched::most_groups> stolen{};
  std::array<bool, sched::most_groups> is_narrowed{};
};

load_watch::load_watch() {
  const std::lock_guard guard{thefts.instance.lock};
  if (thefts.instance.watches++ == 0) sched::subscribe(count_theft);
}

load_watch::~load_watch() {
  const std::lock_guard guard{thefts.instance.lock};
  if (--thefts.instance.watches == 0) sched::unsubscribe(count_theft);
}

result<void> load_watch::follow(const context& ctx, int steps, std::chrono::duration<double> step) {
  reading before;
  for (int done = 0; done != steps; ++done) {
    if (const result<void> slept = sleep_for(ctx, step); !slept) return slept;
    reading after;
    add_step(before, after);
    before = std::move(after);
  }
  return {};
}

void load_watch::add_step(const reading& before, const reading& after) {
  const double length = seconds(after.load.taken - before.load.taken);
  length_ += length;
  sums_.resize(after.load.groups.size());
  std::vector<double> busiest(sums_.size());
  std::vector<double> busiest_cpu(sums_.size());

  for (const debug::processor_load& p : after.load.processors) {
    const auto found = std::ranges::lower_bound(before.load.processors, p.number, {}, &debug::processor_load::number);
    if (found == before.load.processors.end() || found->number != p.number) continue;
    group_activity& sum = sums_[p.group];
    sum.busy += seconds(p.busy - found->busy);
    sum.spinning += seconds(p.spinning - found->spinning);
    sum.switches += static_cast<double>(p.switches - found->switches);
    sum.queued += static_cast<double>(p.queued) * length;
    busiest[p.group] = std::max(busiest[p.group], seconds(p.busy - found->busy));
  }
  for (const debug::thread_load& thread : after.load.threads) {
    const double used = after.cpu_since(before, thread.id);
    group_activity& sum = sums_[thread.group];
    sum.cpu += used;
    sum.blocked += thread.state == debug::thread_state::syscall ? length : 0;
    sum.queued += thread.state == debug::thread_state::suspended ? length : 0;
    busiest_cpu[thread.group] = std::max(busiest_cpu[thread.group], used);
  }
  for (std::size_t index = 0; index != sums_.size(); ++index) {
    const debug::group_load& group = after.load.groups[index];
    group_activity& sum = sums_[index];
    sum.name = group.name;
    sum.procs = group.processors;
    sum.busiest += busiest[index];
    sum.busiest_cpu += busiest_cpu[index];
    sum.stolen += static_cast<double>(after.stolen[index] - before.stolen[index]);
    sum.queued += static_cast<double>(std::reduce(group.shared_queues.begin(), group.shared_queues.end())) * length;
    sum.narrowed += after.is_narrowed[index] ? length : 0;
  }
}

void load_watch::finish(observation& into) const {
  for (group_activity group : sums_) {
    if (group.procs == 0 || group.name == debug::server_group) continue;
    for (double* const sum : {&group.busy, &group.spinning, &group.busiest, &group.cpu, &group.busiest_cpu,
                              &group.switches, &group.stolen, &group.queued, &group.blocked, &group.narrowed}) {
      *sum /= length_;
    }
    into.groups.push_back(std::move(group));
  }
  const debug::scheduler_snapshot last = debug::snapshot();
  into.max_procs = max_procs();
  into.threads = last.threads.size();
  into.max_threads = static_cast<std::size_t>(set_max_threads(0));
  into.cpu_quota = last.cpu_quota;
  // They fall only if the process has been moved to another cgroup.
  if (first_.throttling && last.throttling && last.throttling->periods > first_.throttling->periods &&
      last.throttling->throttled_periods >= first_.throttling->throttled_periods) {
    into.throttled = static_cast<double>(last.throttling->throttled_periods - first_.throttling->throttled_periods) /
                     static_cast<double>(last.throttling->periods - first_.throttling->periods);
  }
}

}  // namespace weft::diag
