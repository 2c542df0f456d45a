// Waiting on several cases at once.
#include <algorithm>
#include <memory>

#include <weft/detail/selection.hpp>
#include <weft/detail/waitable.hpp>

#include "sched/lifetime.hpp"
#include "sched/park.hpp"
#include "sched/simulation.hpp"
#include "sched/timers.hpp"

namespace weft::detail {
namespace {

using sched::machine;

bool try_case(thread_state& thread, wait_case& each) noexcept {
  if (each.lock != nullptr) {
    waking_guard guard{thread, *each.lock};
    if (each.attempt(guard.woken)) return true;
  }
  return each.is_due();
}

// The order in which cases are queued decides between two on one channel, and between two with one deadline.
void shuffle(os::random_source& random, std::span<wait_case*> cases) noexcept {
  for (auto left = static_cast<std::uint32_t>(cases.size()); left > 1; --left) {
    std::swap(cases[random.below(left)], cases[left - 1]);
  }
}

// Under the case's lock.
void join_queue(wait_case& joining, goroutine& owner) noexcept {
  joining.owner = &owner;
  if (joining.at_front) {
    joining.queue->push_front(joining);
  } else {
    joining.queue->push_back(joining);
  }
}

// One look at each of the cases that can come and go.
struct survey {
  survey(thread_state& thread, std::span<wait_case* const> cases) noexcept {
    for (wait_case* const each : cases) {
      if (each->lock == nullptr || each->stays_ready) continue;
      each->claim = nullptr;  // an earlier wait's may be another's by now
      const holding guard{thread, *each->lock};
      any_ready = any_ready || each->is_ready();
      versions += each->version();
      ++count;
    }
  }
  bool operator==(const survey&) const noexcept = default;

  bool any_ready = false;
  std::uint32_t versions = 0;
  std::size_t count = 0;
};

goroutine* time_out(thread_state& /*thread*/, sched::timer& self, nanos /*now*/) noexcept {
  return static_cast<wait_claim*>(self.subject)->win(&self) ? self.sleeper : nullptr;
}

}  // namespace

// Shuffles as it goes, so the first case that can proceed is a uniform choice among those that can.
wait_case* selection::poll(thread_state& thread, std::size_t count) noexcept {
  os::random_source& random = machine::of(thread).random;
  for (std::size_t left = count; left != 0; --left) {
    const std::size_t drawn = left > 1 ? random.below(static_cast<std::uint32_t>(left)) : 0;
    if (try_case(thread, *cases_[drawn])) return cases_[drawn];
    std::swap(cases_[drawn], cases_[left - 1]);
  }
  return nullptr;
}

// True only if at one instant no case was ready. Two surveys that see the same versions prove that, and what stays
// ready was not so at that instant if it is not afterwards.
bool selection::none_is_ready(thread_state& thread) noexcept {
  const survey first{thread, cases_};
  return !first.any_ready && (first.count < 2 || survey{thread, cases_} == first) &&
         std::ranges::none_of(cases_, &wait_case::has_happened);
}

wait_case& selection::poll_or(thread_state& thread, wait_case& fallback) noexcept {
  while (!none_is_ready(thread)) {
    if (wait_case* const ready = poll(thread, cases_.size())) return *ready;
  }
  return fallback;
}

// False if a case has become ready and no waker has been quicker.
bool selection::enqueue(thread_state& thread) noexcept {
  goroutine& self = machine::of(thread).running();
  sched::mark_waiting(machine::of(thread), self, cases_.empty() ? wait_reason::select_no_cases : reason_);
  for (queued_ = 0; queued_ != cases_.size(); ++queued_) {
    wait_case& each = *cases_[queued_];
    if (each.lock == nullptr) continue;
    if (each.wants_notice) each.before_joining();
    each.claim = &claim_;
    const holding guard{thread, *each.lock};
    if (each.is_ready()) return !claim_.win(this);
    join_queue(each, self);
  }
  return true;
}

void selection::withdraw(thread_state& thread) noexcept {
  for (wait_case* const each : cases_.first(queued_)) {
    if (each->lock == nullptr || claim_.winner() == static_cast<waiter*>(each)) continue;
    each->lock->lock(thread);
    each->queue->withdraw(*each);
    const bool is_last_user = each->withdrawn();
    each->lock->unlock(thread);
    if (is_last_user) each->dispose();
  }
}

nanos selection::earliest_deadline(nanos& start) noexcept {
  nanos earliest = never;
  for (wait_case* const each : cases_) {
    if (each->time == never) continue;
    if (each->time_is_relative && start == 0) start = clock_now();
    const nanos deadline = each->time_is_relative ? std::min(saturating_add(start, each->time), far_off) : each->time;
    if (deadline >= earliest) continue;
    earliest = deadline;
    earliest_ = each;
  }
  return earliest;
}

switch_plan selection::begin(thread_state& thread) noexcept {
  machine& m = machine::of(thread);
  if (const auto fallback = std::ranges::find_if(cases_, &wait_case::is_fallback); fallback != cases_.end()) {
    chosen_ = &poll_or(thread, **fallback);
    return {};
  }
  if (reason_ == wait_reason::select) shuffle(m.random, cases_);
  for (nanos start = 0; chosen_ == nullptr; chosen_ = poll(thread, cases_.size())) {
    const nanos deadline = earliest_deadline(start);
    const bool parks = enqueue(thread);
    claim_.finish_joining();
    if (parks) return park_until(thread, deadline);
    withdraw(thread);
    std::construct_at(&claim_);
    m.running().become<sched::event_kind::resumed>();
  }
  return {};
}

switch_plan selection::park_until(thread_state& thread, nanos deadline) noexcept {
  machine& m = machine::of(thread);
  for (wait_case* const each : cases_) {
    if (each->wants_notice) each->before_parking();
  }
  if (deadline == never) return sched::park(m);
  if (!m.runs_goroutine()) {
    return sched::block_thread(m, deadline) || claim_.win(&timer_) ? switch_plan{} : sched::park(m);
  }
  auto& limit = *::new (&timer_) sched::timer;
  limit.deadline = deadline;
  limit.fire = time_out;
  limit.subject = &claim_;
  limit.sleeper = &m.running();
  timer_armed_ = true;
  sched::arm(m, limit, true);
  return sched::park(m);
}

wait_case& selection::finish(thread_state& thread) noexcept {
  withdraw(thread);
  if (claim_.winner() == &timer_) return *earliest_;
  if (timer_armed_) sched::disarm(thread, sched::timer::in(timer_));
  return *static_cast<wait_case*>(static_cast<waiter*>(const_cast<void*>(claim_.winner())));
}

switch_plan attempt_or_park(thread_state& thread, wait_case& only, wait_reason reason) noexcept {
  machine& m = machine::of(thread);
  {
    waking_guard guard{thread, *only.lock};
    if (only.attempt(guard.woken)) return {};
    sched::mark_waiting(m, m.running(), reason);
    only.claim = nullptr;
    join_queue(only, m.running());
  }
  if (only.wants_notice) only.before_parking();
  return sched::park(m);
}

void await_withdrawals(biased_lock& lock, const wait_queue& queue) noexcept {
  for (unsigned round = 0;; sched::back_off_for_goroutine(round++)) {
    const scope entered{call::stays};
    const holding guard{entered.thread(), lock};
    // Once exit has begun, goroutines no longer withdraw.
    if (!queue.awaits_withdrawal() || sched::exiting.load()) return;
  }
}

}  // namespace weft::detail
