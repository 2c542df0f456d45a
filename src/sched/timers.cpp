// Arming and firing timers.
#include "sched/timers.hpp"

#include "sched/group.hpp"
#include "sched/lifetime.hpp"
#include "sched/park.hpp"
#include "sched/services.hpp"

namespace weft::sched {

bool timer_set::add(detail::thread_state& thread, timer& added) noexcept {
  const os::nanos due = timers::wheel::due_time(added.deadline);
  const detail::holding guard{thread, lock_};
  added.set = this;
  wheel_.add(added);
  if (due >= next_due()) return false;
  next_due_.store(due, std::memory_order_relaxed);
  return true;
}

bool timer_set::remove(detail::thread_state& thread, timer& removed) noexcept {
  const detail::holding guard{thread, lock_};
  if (!removed.is_pending()) return false;
  wheel_.remove(removed);
  return true;
}

std::size_t timer_set::expire(detail::thread_state& thread, os::nanos now, std::span<goroutine*> woken) noexcept {
  const detail::holding guard{thread, lock_};
  std::size_t count = 0;
  // A bound on the timers that wake nobody keeps the lock from being held for long.
  for (std::size_t fired = 0; count != woken.size() && fired != 8 * woken.size(); ++fired) {
    auto* const due = static_cast<timer*>(wheel_.pop_due(now));
    if (due == nullptr) break;
    goroutine* const sleeper = due->fire(thread, *due, now);
    if (due->deadline > now) wheel_.add(*due);
    if (sleeper != nullptr && mark_runnable(*sleeper)) woken[count++] = sleeper;
  }
  next_due_.store(wheel_.next_due(), std::memory_order_relaxed);
  return count;
}

bool timer_set::empty(detail::thread_state& thread) noexcept {
  const detail::holding guard{thread, lock_};
  return wheel_.size() == 0;
}

void arm(machine& m, timer& armed, bool parking) noexcept {
  processor* const p = m.p();
  timer_set& set = (p != nullptr ? p : group.processors().front())->timers;
  if (!set.add(m, armed)) return;
  // An M that is about to go idle will watch the timer itself.
  if (parking && p != nullptr && m.running().kind == g_kind::ordinary && !p->has_work() &&
      group.suspended.size() == 0 && !group.is_watched()) {
    return;
  }
  // Pairs with the watcher's fence: either it sees this timer, or this sees it.
  detail::real_atomics::full_fence();
  if (group.is_watched()) {
    group.poller.wake_by(set.next_due());
  } else {
    recheck();
  }
}

}  // namespace weft::sched
