// Arming and firing timers.
#include "sched/timers.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "sched/group.hpp"
#include "sched/lifetime.hpp"
#include "sched/park.hpp"
#include "sched/services.hpp"

namespace weft::sched {
namespace {

void announce_timer(const processor& keeper) noexcept {
  processor_group& group = *keeper.home;
  // Pairs with the watcher's fence: either it sees the timer, or this sees it.
  detail::real_atomics::full_fence();
  if (group.is_watched()) {
    group.poller.wake_by(group.next_timer(keeper));
  } else {
    recheck(group);
  }
}

}  // namespace

bool timer_set::add(detail::thread_state& thread, timer& added) noexcept {
  const os::nanos due = timers::wheel::due_time(added.deadline);
  const detail::holding guard{thread, lock_};
  added.set.store(this, std::memory_order_relaxed);
  wheel_.add(added);
  if (due >= next_due()) return false;
  next_due_.store(due, std::memory_order_relaxed);
  return true;
}

// Relaxed: the wheel's lock orders the second look at `set`.
bool timer_set::remove(detail::thread_state& thread, timer& removed) noexcept {
  while (timer_set* const set = removed.set.load(std::memory_order_relaxed)) {
    const detail::holding guard{thread, set->lock_};
    if (removed.set.load(std::memory_order_relaxed) != set) [[unlikely]] {
      continue;
    }
    if (!removed.is_pending()) return false;
    set->wheel_.remove(removed);
    return true;
  }
  return false;
}

void timer_set::move_all_to(detail::thread_state& thread, timer_set& heir) noexcept {
  const detail::holding guard{thread, lock_};
  while (wheel_.size() != 0) static_cast<void>(heir.add(thread, static_cast<timer&>(*wheel_.pop_due(os::never))));
  start_over();
}

void timer_set::start_over() noexcept {
  std::construct_at(&wheel_);  // its time has run ahead
  next_due_.store(os::never, std::memory_order_relaxed);
}

inline goroutine* timer_set::fire(detail::thread_state& thread, timer& due, os::nanos now) noexcept {
  goroutine* const sleeper = due.fire(thread, due, now);
  if (due.deadline > now) wheel_.add(due);
  return sleeper != nullptr && mark_runnable(*sleeper) ? sleeper : nullptr;
}

std::size_t timer_set::expire(detail::thread_state& thread, os::nanos now, std::span<goroutine*> woken) noexcept {
  const detail::holding guard{thread, lock_};
  std::size_t count = 0;
  // A bound on the timers that wake nobody keeps the lock from being held for long.
  for (std::size_t fired = 0; count != woken.size() && fired != 8 * woken.size(); ++fired) {
    auto* const due = static_cast<timer*>(wheel_.pop_due(now));
    if (due == nullptr) break;
    if (goroutine* const sleeper = fire(thread, *due, now)) woken[count++] = sleeper;
  }
  next_due_.store(wheel_.next_due(), std::memory_order_relaxed);
  return count;
}

bool timer_set::empty(detail::thread_state& thread) noexcept {
  const detail::holding guard{thread, lock_};
  return wheel_.size() == 0;
}

os::nanos timer_set::advance(detail::thread_state& thread, test futile) noexcept {
  const detail::holding guard{thread, lock_};
  os::nanos least = os::never;
  timers::entry* set_aside = nullptr;
  for (timers::entry* next = nullptr; least == os::never && (next = wheel_.first_due(detail::far_off)) != nullptr;) {
    while (next != nullptr) {
      auto& each = static_cast<timer&>(*std::exchange(next, next->next));
      if (futile(thread, each)) {
        wheel_.remove(each);
        each.next = std::exchange(set_aside, &each);
      } else {
        least = std::min(least, each.deadline);
      }
    }
  }
  while (set_aside != nullptr) {
    auto& each = static_cast<timer&>(*std::exchange(set_aside, set_aside->next));
    if (each.deadline < least && least != os::never) static_cast<void>(each.fire(thread, each, least - 1));
    wheel_.add(each);
  }
  next_due_.store(wheel_.next_due(), std::memory_order_relaxed);
  return least;
}

std::optional<goroutine*> timer_set::expire_one(detail::thread_state& thread, os::nanos now,
                                                os::random_source& random) noexcept {
  const os::nanos end_of_tick = std::min(timers::wheel::due_time(now), detail::far_off);
  if (next_due() > end_of_tick) return std::nullopt;
  const detail::holding guard{thread, lock_};
  // A choice among the first few keeps a crowd of sleepers from taking quadratic time.
  std::array<timers::entry*, 8> due{};
  std::uint32_t count = 0;
  for (timers::entry* each = wheel_.first_due(end_of_tick); each != nullptr && count != due.size(); each = each->next) {
    if (each->deadline <= now) due[count++] = each;
  }
  next_due_.store(wheel_.next_due(), std::memory_order_relaxed);
  if (count == 0) return std::nullopt;
  auto& chosen = static_cast<timer&>(*due[random.below(count)]);
  wheel_.remove(chosen);
  return fire(thread, chosen, now);
}

timer* timer_set::take_any(detail::thread_state& thread) noexcept {
  const detail::holding guard{thread, lock_};
  if (wheel_.size() != 0) return static_cast<timer*>(wheel_.pop_due(os::never));
  start_over();
  return nullptr;
}

void arm(machine& m, timer& armed, bool parking) noexcept {
  processor* const p = m.p();
  processor& keeper = p != nullptr ? *p : *main_group.processors().front();
  if (!keeper.timers.add(m, armed)) return;
  processor_group& group = *keeper.home;
  // An M that is about to go idle will watch the timer itself.
  if (parking && p != nullptr && m.running().kind == g_kind::ordinary && !p->has_work() &&
      group.suspended.size() == 0 && !group.is_watched() && !group.has_global_work()) {
    return;
  }
  announce_timer(keeper);
}

void bequeath_timers(machine& m, processor_group& closed) noexcept {
  processor& heir = *main_group.processors().front();
  for (processor* const p : closed.processors()) p->timers.move_all_to(m, heir.timers);
  announce_timer(heir);
}

}  // namespace weft::sched
