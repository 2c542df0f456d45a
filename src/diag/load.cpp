// Snapshots. Each P publishes its account in a double buffer whenever it changes hands; who holds what, and how many
// Ps are idle, are all derived from those accounts, so they agree.
//
// history::lock makes readers take turns. The scheduler never takes it. What is read of a thread is a hint, so relaxed.
#include "diag/load.hpp"

#include <algorithm>
#include <mutex>

#include <weft/goroutine.hpp>

#include "os/cgroup.hpp"
#include "os/immortal.hpp"
#include "os/throttling.hpp"
#include "sched/group.hpp"
#include "sched/placement.hpp"

namespace weft::diag {
namespace {

using debug::processor_load;
using debug::processor_state;
using debug::thread_state;
using sched::machine;
using std::chrono::nanoseconds;

struct history {
  std::mutex lock;
  std::uint64_t version = 0;
  std::vector<nanoseconds> busy;  // the most that was reported, by P
};

constinit os::immortal<history> past;

struct holding {
  const machine* owner;
  std::uint32_t processor;
};

processor_load read_processor(const sched::processor& p, std::vector<holding>& held) {
  processor_load load{.number = p.number,
                      .group = p.home->index,
                      .queued = p.queued(),
                      .has_next = p.peek_next() != nullptr,
                      .timers = p.timers.size_hint(),
                      .spinning = nanoseconds{p.spun.read()},
                      .steals = p.steals.read(),
                      .handoffs = p.handoffs.read()};
  load.has_next = load.has_next && load.queued != 0;
  const sched::usage used = p.usage_so_far();
  load.switches = used.work.switches;
  load.busy = nanoseconds{used.busy_time};
  if (used.owner == nullptr) {
    load.state = p.index < p.home->procs() ? processor_state::idle : processor_state::stopped;
    return load;
  }
  load.state = processor_state::running;
  load.thread = used.owner->number;
  held.push_back({used.owner, p.number});
  return load;
}

// False if a thread moved from a P that was read early to one that was read late.
bool read_processors(debug::scheduler_snapshot& into, std::vector<holding>& held) {
  held.clear();
  into.groups.clear();
  into.processors.clear();
  for (const sched::processor_group* const group : sched::groups()) {
    debug::group_load sum{.name = std::string{group->title()}};
    for (const sched::processor* const p : group->processors()) {
      const processor_state state = into.processors.emplace_back(read_processor(*p, held)).state;
      sum.processors += state != processor_state::stopped ? 1 : 0;
      sum.idle_processors += state == processor_state::idle ? 1 : 0;
    }
    sum.shared_queues = {group->queues[priority::urgent].size(),
                         group->queues[priority::normal].size() + group->prompt.size(),
                         group->queues[priority::batch].size()};
    into.groups.push_back(std::move(sum));
  }
  std::ranges::sort(into.processors, {}, &processor_load::number);
  std::ranges::sort(held, {}, &holding::owner);
  return std::ranges::adjacent_find(held, {}, &holding::owner) == held.end();
}

void read_threads(debug::scheduler_snapshot& into, const std::vector<holding>& held) {
  const auto last_group = static_cast<std::uint32_t>(into.groups.size() - 1);
  for (const machine* m = sched::newest_machine(); m != nullptr; m = m->older_record) {
    const auto found = std::ranges::lower_bound(held, m, {}, &holding::owner);
    const bool has_processor = found != held.end() && found->owner == m;
    if (!has_processor && m->role.load() != sched::m_role::worker) continue;
    into.threads.push_back({.number = m->number,
                            .id = m->thread_id,
                            .group = std::min(m->group().index, last_group),
                            .state = state_of(*m, has_processor),
                            .processor = has_processor ? std::optional{found->processor} : std::nullopt,
                            .goroutine = id_of(m->running()),
                            .locked = m->thread_locks.load(std::memory_order_relaxed) != 0});
  }
  std::ranges::reverse(into.threads);
}

// A P reads the clock a moment before it publishes, so a reader in between sees a little too much.
void keep_rising(processor_load& load, std::vector<nanoseconds>& highest) {
  if (highest.size() <= load.number) highest.resize(load.number + 1);
  load.busy = highest[load.number] = std::max(load.busy, highest[load.number]);
}

}  // namespace

thread_state state_of(const machine& worker, bool has_processor) noexcept {
  if (has_processor) return worker.is_spinning() ? thread_state::spinning : thread_state::running;
  switch (worker.state.load(std::memory_order_relaxed)) {
    case sched::m_state::spare: return thread_state::parked;
    case sched::m_state::watching: return thread_state::polling;
    case sched::m_state::blocked: return thread_state::syscall;
    case sched::m_state::suspended: return thread_state::suspended;
    case sched::m_state::computing: return thread_state::running;
    case sched::m_state::active: break;
  }
  const bool runs = worker.runs_goroutine() && status_of(worker.running()) == sched::g_status::running;
  return runs ? thread_state::running : thread_state::parked;
}

debug::scheduler_snapshot read_load() {
  const detail::race::hidden hidden;
  const std::lock_guard turn{past.instance.lock};
  debug::scheduler_snapshot now{.version = ++past.instance.version, .taken = weft::now()};
  std::vector<holding> held;
  for (unsigned round = 0; !read_processors(now, held); ++round) detail::real_atomics::back_off(round);
  read_threads(now, held);
  for (processor_load& each : now.processors) keep_rising(each, past.instance.busy);
  now.goroutines = goroutine_count();
  now.totals = debug::stats();
  return now;
}

}  // namespace weft::diag

namespace weft::debug {

std::string_view to_string(thread_state state) noexcept {
  constexpr std::array names{"running", "spinning", "syscall", "suspended", "polling", "parked"};
  return names[static_cast<std::size_t>(state)];
}

std::size_t scheduler_snapshot::threads_in(thread_state state) const noexcept {
  return static_cast<std::size_t>(std::ranges::count(threads, state, &thread_load::state));
}

scheduler_snapshot snapshot() {
  scheduler_snapshot now = diag::read_load();
  const os::cgroup_place place = os::find_cgroup("cpu");
  now.cpu_quota = os::cpu_quota(place);
  if (const std::optional<os::throttling> seen = os::read_throttling(place)) {
    now.throttling = {seen->periods, seen->throttled_periods, std::chrono::nanoseconds{seen->throttled}};
  }
  const detail::race::hidden hidden;
  now.cpus = sched::process_cpus().count();
  return now;
}

}  // namespace weft::debug
