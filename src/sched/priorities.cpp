// Choosing among the classes, and the calls that set priorities.
#include "sched/priorities.hpp"

#include <weft/error.hpp>
#include <weft/goroutine.hpp>

#include "sched/services.hpp"
#include "sched/spawn.hpp"
#include "sched/steal.hpp"

namespace weft::sched {
namespace {

// Relaxed: each is used alone.
constinit std::atomic<double> normal_share{priority_shares{}.normal};
constinit std::atomic<double> batch_share{priority_shares{}.batch};

// The cost of a wake-up must not grow with the number of Ps. The monitor looks at them all.
constexpr std::uint32_t most_probes = 8;

// Everything read here is a hint.
machine* likely_victim(machine& caller, const processor_group& group) noexcept {
  const std::span<processor* const> all = group.processors();
  const auto count = static_cast<std::uint32_t>(all.size());
  machine* victim = nullptr;
  for (std::uint32_t left = std::min(count, most_probes), index = caller.random.below(count); left != 0; --left) {
    machine* const owner = all[++index % count]->owner.load(std::memory_order_relaxed);
    if (owner == nullptr || !owner->runs_goroutine() || owner->is_asked(detail::request::upkeep)) continue;
    const priority level = owner->running().level();
    if (level == priority::batch) return owner;
    if (level == priority::normal) victim = owner;
  }
  return victim;
}

}  // namespace

bool has_queued(const processor& p, priority level) noexcept {
  const processor_group& group = *p.home;
  return !group.queues[level].empty() || (level == priority::normal && (p.has_work() || !group.prompt.empty()));
}

void choose_class(machine& m, processor& p, std::optional<priority> running, os::nanos now) noexcept {
  by_priority<bool> waits;
  for (const priority level : all_priorities) {
    waits[level] = level == running || has_queued(p, level) || p.home->suspended.count_of(level) != 0;
  }
  if (waits[priority::batch] && !waits[priority::normal] && !waits[priority::urgent]) {
    waits[priority::normal] = steal_at_once(m, p);
  }
  p.favoured = p.turns.choose(
      waits, now,
      {.normal = normal_share.load(std::memory_order_relaxed), .batch = batch_share.load(std::memory_order_relaxed)});
}

void make_way_for_urgent(processor_group& group) noexcept {
  machine& caller = machine::of(*detail::this_thread());
  if (processor* const own = caller.p(); own != nullptr && own->home == &group) {
    own->picks_to_upkeep = 0;
    // It is about to pick.
    if (!caller.runs_goroutine() || caller.running().status.load(std::memory_order_relaxed) != g_status::running)
      return;
  }
  if (group.has_free_processor()) return;
  if (machine* const victim = likely_victim(caller, group)) victim->ask(detail::request::upkeep);
  // The victim may never call weft. Relaxed: the monitor looks at the queue again after it has cleared the flag.
  if (!group.hurried.load(std::memory_order_relaxed) && !group.hurried.exchange(true)) services::wake_monitor_by(0);
}

}  // namespace weft::sched

namespace weft {

priority goroutine_priority() noexcept { return sched::caller().level(); }

priority set_priority(priority level) noexcept {
  detail::scope entered{detail::call::may_wait};
  sched::machine& m = sched::machine::of(entered.thread());
  sched::goroutine& self = m.running();
  const priority before = self.level();
  level = std::min(level, priority::batch);
  if (!m.runs_goroutine() || level == before || !m.group().is_preempted()) return before;
  m.group().note_priorities();
  self.set_lane(sched::make_lane(m.group().index, level));
  if (level > before) entered.switch_away(detail::plan_yield(m));
  return before;
}

priority_shares set_priority_shares(const priority_shares& shares) {
  for (const double share : {shares.normal, shares.batch}) {
    if (!(share >= 0.001 && share <= 0.5))
      detail::throw_usage_error("weft: a priority's share must be from 0.001 to 0.5");
  }
  if (shares.normal + shares.batch > 0.9) detail::throw_usage_error("weft: the shares must leave urgent work a tenth");
  return {.normal = sched::normal_share.exchange(shares.normal), .batch = sched::batch_share.exchange(shares.batch)};
}

}  // namespace weft
