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

bool is_due(const wait_case& each) noexcept {
  return each.time != never && (each.time_is_relative ? each.time == 0 : has_passed(each.time));
}

// Adds the case's version to `versions` if it cannot proceed.
bool try_case(thread_state& thread, wait_case& each, std::uint32_t* versions) noexcept {
  if (each.lock != nullptr) {
    waking_guard guard{thread, *each.lock};
    if (each.attempt(guard.woken)) return true;
    if (versions != nullptr) *versions += each.version();
  }
  return is_due(each);
}

goroutine* time_out(thread_state& /*thread*/, sched::timer& self, nanos /*now*/) noexcept {
  return static_cast<wait_claim*>(self.subject)->win(&self) ? self.sleeper : nullptr;
}

}  // namespace

// Shuffles as it goes, so the first case that can proceed is a uniform choice among those that can.
wait_case* selection::poll(thread_state& thread, std::uint32_t* versions) noexcept {
  os::random_source& random = machine::of(thread).random;
  for (std::size_t left = cases_.size(); left != 0; --left) {
    if (left > 1) std::swap(cases_[random.below(static_cast<std::uint32_t>(left))], cases_[left - 1]);
    if (try_case(thread, *cases_[left - 1], versions)) return cases_[left - 1];
  }
  return nullptr;
}

// The fallback is right only if at one instant no case was ready. Two passes that see the same versions prove that.
wait_case& selection::poll_or(thread_state& thread, wait_case& fallback) noexcept {
  std::uint32_t before = 0;
  for (bool first = true;; first = false) {
    std::uint32_t versions = 0;
    if (wait_case* const ready = poll(thread, &versions)) return *ready;
    if (cases_.size() <= 2 || (std::exchange(before, versions) == versions && !first)) return fallback;
  }
}

// False if a case has become ready and no waker has been quicker.
bool selection::enqueue(thread_state& thread) noexcept {
  goroutine& self = machine::of(thread).running();
  sched::mark_waiting(machine::of(thread), self, cases_.empty() ? wait_reason::select_no_cases : reason_);
  for (queued_ = 0; queued_ != cases_.size(); ++queued_) {
    wait_case& each = *cases_[queued_];
    if (each.lock == nullptr) continue;
    each.owner = &self;
    each.claim = &claim_;
    const holding guard{thread, *each.lock};
    if (each.is_ready()) return !claim_.win(this);
    if (each.at_front) {
      each.queue->push_front(each);
    } else {
      each.queue->push_back(each);
    }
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
  if (fallback_ != nullptr) {
    chosen_ = &poll_or(thread, *fallback_);
    return {};
  }
  for (nanos start = 0;;) {
    chosen_ = poll(thread, nullptr);
    if (chosen_ != nullptr) return {};
    const nanos deadline = earliest_deadline(start);
    const bool parks = enqueue(thread);
    claim_.finish_joining();
    if (parks) return park_until(thread, deadline);
    withdraw(thread);
    std::construct_at(&claim_);
    m.running().become<sched::event_kind::resumed>();
  }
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

void await_withdrawals(biased_lock& lock, const wait_queue& queue) noexcept {
  for (unsigned round = 0;; sched::back_off_for_goroutine(round++)) {
    const scope entered{call::stays};
    const holding guard{entered.thread(), lock};
    // Once exit has begun, goroutines no longer withdraw.
    if (!queue.awaits_withdrawal() || sched::exiting.load()) return;
  }
}

}  // namespace weft::detail
