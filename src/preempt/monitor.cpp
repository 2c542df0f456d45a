// When the monitor wakes, and what it does then.
//
// It makes a round every millisecond while any P runs: sooner after a retake, and later when all is well. When none has
// run for a while it sleeps until one does, waking only to return memory and to check for a deadlock.
#include "preempt/monitor.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "preempt/chores.hpp"
#include "preempt/deadlock.hpp"
#include "preempt/governor.hpp"
#include "preempt/retake.hpp"
#include "preempt/solo_watch.hpp"
#include "preempt/supply.hpp"
#include "preempt/suspend.hpp"
#include "sched/lifetime.hpp"
#include "sched/polling.hpp"
#include "sched/procs.hpp"
#include "sched/services.hpp"

namespace weft::preempt {
namespace {

using os::nanos;
using sched::processor_group;

constexpr nanos shortest_pause = 20 * os::microsecond;
constexpr nanos longest_pause = os::millisecond;
// Beside a server that fills the caches a round costs 40 us, so rounds thin out once they have long found nothing.
constexpr nanos calm_pause = 3 * os::millisecond;
constexpr int long_calm = 200;
// Waking the monitor costs a system call, so it stays up through short lulls.
constexpr nanos lull = 3 * os::millisecond;
constexpr nanos refresh_period = os::second;
constexpr nanos trim_period = 2 * os::second;

constinit os::bell alarm;
constinit std::atomic<nanos> wakes_at{0};

struct group_watch {
  retaker slices;
  governor width;
};

class monitor {
 public:
  explicit monitor(sched::machine& self) noexcept : self_(self) {}

  // Returns when to wake next.
  [[nodiscard]] nanos step(nanos now) noexcept {
    if (sched::exiting.load()) return serve_exit(now);
    if (!fall_asleep(now)) return watch(now);
    for (std::optional<group_watch>& each : groups_) {
      if (each) each->width.rest();
    }
    // Memory is trimmed once more after the last activity, and then there is nothing left to do.
    if (now >= next_trim_ && !trimmed_all_) trim(now);
    return std::min(deadlocks_.check(self_, now), trimmed_all_ ? os::never : next_trim_);
  }

 private:
  // The workers have stopped, but a static object's destructor may still wait for a descriptor.
  [[nodiscard]] nanos serve_exit(nanos now) noexcept {
    for (processor_group* const group : sched::groups()) sched::poll_now(self_, *group, now);
    return std::min(deadlocks_.check(self_, now), now + longest_pause);
  }

  [[nodiscard]] bool fall_asleep(nanos now) noexcept {
    if (std::ranges::any_of(sched::groups(),
                            [](const processor_group* each) { return each->idle() < each->procs(); })) {
      last_running_ = now;
      return false;
    }
    for (processor_group* const group : sched::groups()) {
      const os::locked guard{group->lock};
      // A P that woke the monitor may be idle again by now.
      if (group->running_count != 0 || (asleep_ && !group->monitor_asleep)) last_running_ = now;
      group->monitor_asleep = now - last_running_ >= lull;
    }
    if (asleep_) calm_rounds_ = 0;
    return asleep_ = now - last_running_ >= lull;
  }

  [[nodiscard]] nanos watch(nanos now) noexcept {
    if (std::exchange(trimmed_all_, false)) next_trim_ = now + trim_period;
    active_since_trim_ = true;
    if (now >= next_trim_) trim(now);
    if (now >= spares_due_) {
      spares_due_ = os::never;
      order_first_spares();
    }
    if (now >= caches_due_ && sched::main_group.procs() > 2) {
      caches_due_ = os::never;
      request_chores(chore::read_caches);
    }
    if (now >= next_refresh_ && sched::follows_machine()) {
      next_refresh_ = now + refresh_period;
      request_chores(chore::refresh_procs);
    }
    if (const bool works = can_suspend(); std::exchange(signals_work_, works) && !works) cancel_signals();
    if (const auto hook = sched::on_monitor_round.load()) hook();
    retaker::outcome outcome;
    for (processor_group* const group : sched::groups()) {
      if (group->is_simulated()) continue;
      std::optional<group_watch>& own = groups_[group->index];
      if (!own) own.emplace(retaker{self_, *group, signals_work_}, governor{*group});
      outcome.wake_by = std::min(outcome.wake_by, own->width.round(now));
      own->slices.round(now, outcome);
    }
    solos_.round(now, outcome);
    calm_rounds_ = outcome.calm && !outcome.retook ? std::min(calm_rounds_ + 1, long_calm) : 0;
    pause_ =
        outcome.retook ? shortest_pause : std::min(2 * pause_, calm_rounds_ == long_calm ? calm_pause : longest_pause);
    return std::clamp(outcome.wake_by, now + std::min(pause_, retaker::short_patience), now + pause_);
  }

  void trim(nanos now) noexcept {
    trimmed_all_ = !std::exchange(active_since_trim_, false);
    next_trim_ = now + trim_period;
    request_chores(trimmed_all_ ? chore::trim_all : chore::trim);
  }

  sched::machine& self_;
  std::array<std::optional<group_watch>, sched::most_groups> groups_;
  deadlock_watch deadlocks_;
  solo_watch solos_;
  nanos pause_ = shortest_pause;
  nanos last_running_ = os::now();
  nanos next_refresh_ = last_running_ + refresh_period;
  nanos next_trim_ = last_running_ + trim_period;
  // A short program is better off without these two.
  nanos spares_due_ = last_running_ + 200 * os::microsecond;
  nanos caches_due_ = last_running_ + 50 * os::millisecond;
  int calm_rounds_ = 0;
  bool signals_work_ = false;
  bool asleep_ = false;
  bool active_since_trim_ = false;
  bool trimmed_all_ = false;
};

}  // namespace

void run_monitor(sched::machine& self) noexcept {
  os::remove_timer_slack();
  for (monitor state{self};;) {
    // While it works, every request rings, so that none is missed.
    wakes_at.store(os::never);
    const nanos next = state.step(os::now());
    wakes_at.store(next);
    alarm.wait(next);
  }
}

}  // namespace weft::preempt

void weft::sched::services::wake_monitor_by(os::nanos deadline) noexcept {
  if (deadline < preempt::wakes_at.load()) preempt::alarm.ring();
}
