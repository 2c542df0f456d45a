// The scheduling loop: finding a goroutine, running it, and sleeping when there is none.
#include "sched/worker.hpp"

#include "sched/lifetime.hpp"
#include "sched/park.hpp"
#include "sched/polling.hpp"
#include "sched/queues.hpp"
#include "sched/resting.hpp"
#include "sched/simulation.hpp"
#include "sched/spawn.hpp"
#include "sched/steal.hpp"

namespace weft::sched {
namespace {

constexpr os::nanos spare_lifetime = 3 * os::second;

void stop_spinning(machine& m) noexcept {
  m.set_spinning(false);
  m.group().spinning.fetch_sub(1);
}

// Puts an M with no P where it can be found. An idle P needs a watcher for its timers; busy ones look for themselves.
void enlist(machine& m, reassignment& moves) noexcept {
  processor_group& group = m.group();
  if (group.idle() != 0 && !group.is_watched()) {
    m.set_state(m_state::watching);
    group.watcher.store(&m, std::memory_order_relaxed);
  } else {
    m.set_state(m_state::spare);
    group.spare.push_back(m);
  }
  // Before the lock goes, since whoever wakes this M may make it a spinner again.
  if (m.is_spinning()) stop_spinning(m);
  moves.recheck_afterwards();
}

// For the watcher, which has found work. `for_timers` makes it a spinner, so that it looks at every P's.
void stop_watching(machine& m, bool has_work, bool for_timers) noexcept {
  processor_group& group = m.group();
  reassignment moves{group};
  // With no P idle the running ones poll, and each event would only wake this thread in vain.
  if (m.p() == nullptr && !has_work && !group.is_closed() && group.idle() != 0) return;
  group.watcher.store(nullptr, std::memory_order_relaxed);
  moves.recheck_afterwards();
  if (m.p() != nullptr) return;
  if (!moves.take_idle(m)) return enlist(m, moves);
  if (!for_timers) return;
  m.set_spinning(true);
  group.spinning.fetch_add(1);
}

// One sleep in the poller. True if another thread ended it.
bool watch(machine& m) noexcept {
  processor_group& group = m.group();
  os::nanos now = os::now();
  group.poller.forget_past_alarm(now);
  // Pairs with the fence in arm().
  detail::real_atomics::full_fence();
  detail::wake_list woken;
  if (const os::nanos next = group.next_timer(); next > now && m.p() == nullptr) {
    now = group.poller.wait(m, woken, next, now);
    group.last_poll.store(now, std::memory_order_relaxed);
  }
  const bool summoned = m.p() != nullptr;
  const bool timers_due = group.next_timer() <= now;
  stop_watching(m, timers_due || !woken.empty(), timers_due);
  enqueue_polled(m, woken);
  return summoned;
}

// For an enlisted M. False if it is to retire instead.
bool sleep_until_needed(machine& m, os::nanos spin) noexcept {
  processor_group& group = m.group();
  const os::nanos began = os::now();
  bool summoned = true;
  for (;;) {
    if (group.watcher.load(std::memory_order_relaxed) == &m) {
      summoned = watch(m);
    } else if (m.p() != nullptr) {
      break;
    } else if (!m.await_bell(os::now() + spare_lifetime, std::exchange(spin, 0))) {
      const reassignment moves{group};
      if (m.p() != nullptr) break;
      group.spare.remove(m);
      m.set_state(m_state::active);
      return false;
    }
  }
  // Work came so soon that spinning would have been cheaper than this sleep.
  if (summoned && os::spinning_pays() && os::now() - began < 2 * longest_spin) m.spin_budget = longest_spin;
  return true;
}

// Null when the M has given up its P and is enlisted.
goroutine* find_work(machine& m, processor& p) noexcept {
  processor_group& group = *p.home;
  // A new slice begins here, so run_next, which shares the old one, must let the queues go first.
  m.slices.add();
  if (p.peek_next() != nullptr && p.lender.load(std::memory_order_relaxed) == nullptr &&
      (p.has_queued_work() || !group.queue().empty())) {
    enqueue_yielding(m, p, *p.take_next());
  }
  for (;;) {
    stop_if_exiting();
    // A watcher that has woken for a timer must get to it even on a P that is to rest.
    if (m.is_spinning() && must_rest(p)) fire_others_timers(m, p);
    const bool keeps = upkeep(m, p);
    if (goroutine* const found = keeps ? pick_slowly(m, p) : nullptr) {
      if (m.is_spinning()) {
        stop_spinning(m);
        recheck(group);
      }
      return found;
    }
    const bool wanted_elsewhere =
        !keeps || p.lender.load(std::memory_order_relaxed) != nullptr || group.suspended.size() != 0;
    if (wanted_elsewhere) break;
    if (group.has_global_work()) continue;
    if (!poll_own_share(m, p, p.last_upkeep.load(std::memory_order_relaxed)) && !search(m, p)) break;
  }
  if (must_rest(p)) give_work_away(m, p);
  reassignment moves{group};
  static_cast<void>(moves.detach(m));
  if (p.lender.load(std::memory_order_relaxed) != nullptr) {
    moves.pass_on(p);
  } else {
    moves.make_idle(p);
  }
  enlist(m, moves);
  return nullptr;
}

// Leaves this M enlisted.
void hand_to_own_thread(machine& m, const goroutine& locked) noexcept {
  machine& owner = *static_cast<machine*>(locked.stack->bound_to);
  // It may have been woken before its thread let go of the last P.
  for (unsigned round = 0; owner.p() != nullptr; ++round) detail::real_atomics::back_off(round);
  reassignment moves{m.group()};
  moves.give(moves.detach(m), owner);
  m.set_state(m_state::spare);
  m.group().spare.push_back(m);
  moves.recheck_afterwards();
}

// For an M that is new, or whose goroutine has lost the P. False if it is now enlisted instead.
bool get_processor(machine& m) noexcept {
  reassignment moves{m.group()};
  if (moves.reclaim(m)) return true;
  enlist(m, moves);
  return false;
}

}  // namespace

bool execute(machine& m, goroutine& next) noexcept {
  // It may have been woken before its last thread switched away from it.
  for (unsigned round = 0; !prepare_switch(*m.p(), next); ++round) detail::real_atomics::back_off(round);
  stop_if_exiting();
  // Relaxed: the group's lock orders the monitor's store, which comes while this M has no P.
  if (m.urgent.load(std::memory_order_relaxed) && m.p()->lender.load(std::memory_order_relaxed) == nullptr) {
    m.urgent.store(false, std::memory_order_relaxed);
    os::set_urgent(0, false);
  }
  m.own.context.save(m.slots);
  detail::follow(plan_switch(m, m.own.context, nullptr, next));
  fiber::stack* const dead = std::exchange(m.dead_stack, nullptr);
  if (dead != nullptr) free_dead_stack(m, *dead);
  return dead != nullptr;
}

void run_worker(machine& m) noexcept {
  if (m.group().is_simulated()) return current_simulation->run(m);
  m.spin_budget = os::spinning_pays() ? longest_spin : 0;
  while (!m.retiring && !(m.is_misplaced() && m.chosen == nullptr)) {
    goroutine* next = std::exchange(m.chosen, nullptr);
    if (next == nullptr && (m.p() != nullptr || get_processor(m))) next = find_work(m, *m.p());
    if (next != nullptr && next->kind != g_kind::locked) {
      execute(m, *next);
      continue;
    }
    if (next != nullptr) hand_to_own_thread(m, *next);
    // A locked goroutine often gives the P back at once (lockedpingpong).
    if (!sleep_until_needed(m, next != nullptr ? longest_spin / 2 : 0)) return;
  }
  reassignment moves{m.group()};
  if (moves.reclaim(m)) moves.pass_on(moves.detach(m));
}

}  // namespace weft::sched
