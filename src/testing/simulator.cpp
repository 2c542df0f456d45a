// The loop of a test's thread, and the hooks that return to it.
//
// For ThreadSanitizer, each weft call releases on the simulator. Only the start and the end of a run and wait_idle()
// acquire that, so races between a test's goroutines are still reported.
//
// Relaxed accesses are to what only the test's thread writes, or to an id, which never changes while its goroutine
// lives.
#include "testing/simulator.hpp"

#include <algorithm>

#include <weft/detail/channel_core.hpp>
#include <weft/detail/thread_mutex.hpp>
#include <weft/detail/waitable.hpp>

#include "poll/registry.hpp"
#include "sched/census.hpp"
#include "sched/lifetime.hpp"
#include "sched/polling.hpp"
#include "sched/services.hpp"
#include "sched/worker.hpp"
#include "sync/timer_kinds.hpp"

namespace weft::testing {
namespace {

namespace race = detail::race;
using detail::call;
using detail::scope;
using sched::g_status;
using sched::goroutine;
using sched::machine;

// The goroutines that this thread has started and not seen end, and a constant.
std::uint64_t balance_of(const machine& m) noexcept {
  return m.started.read() + m.uncounted.read() - m.finished.read();
}

// A stop_callback's destructor waits only for a callback that runs on another thread.
bool is_in_stop_callback(const goroutine& self) noexcept {
  const sched::g_extras* const extras = self.own_extras();
  return extras != nullptr && extras->in_stop_callback;
}

}  // namespace

void abandon(const verdict& found) noexcept {
  const detail::scope entered{detail::call::stays};
  for (const verdict::leftover& each : found.leftovers) {
    sched::goroutine& left = *each.record;
    if (left.kind != sched::g_kind::unstarted) fiber::add_leak_roots(left.context, *left.stack);
    if (!left.wound_up) sched::machine::of(entered.thread()).finished.add();
    left.set_status(sched::g_status::dead);  // for dumps
  }
}

simulator* simulator::current() noexcept {
  const race::hidden hidden;
  return os::is_time_virtual() ? static_cast<simulator*>(sched::current_simulation) : nullptr;
}

void simulator::start() {
  running_.add();
  race::release(this);
  const scope entered{call::stays};
  sched::current_simulation = this;
  sched::services::request_workers(group_, 1);
}

result<void> simulator::wait(const context& ctx) noexcept {
  result<void> ended = running_.wait(ctx);
  if (ended) race::acquire(this);
  return ended;
}

result<void> simulator::wait_idle(const context& ctx) noexcept {
  detail::guarded_case idle{idle_lock_, idle_waiters_, [] { return false; }, [] {}};
  result<void> outcome = detail::wait_for(idle, detail::wait_reason::condition, ctx);
  if (outcome) race::acquire(this);
  return outcome;
}

void simulator::run(machine& m) noexcept {
  sched::reassignment{group_}.give(p_, m);
  m.next_id = m.last_id;  // its next block of ids is above those of all earlier tests
  m.ask(detail::request::give_way);
  for (std::uint64_t done = 0; done != settings_.seeds && !verdict_; ++done) run_seed(m, settings_.seed + done);
  m.clear(detail::request::give_way);
  os::set_virtual_time(0);
  {
    sched::reassignment moves{group_};
    moves.pass_on(moves.detach(m));
  }
  admit_from_outside();
  if (verdict_) list_leftovers();
  // Nobody polls this group from now on.
  poll::descriptors.move_all(m, group_.poller, sched::main_group.poller);
  sched::recheck(sched::main_group);
  // The thread is about to destroy the thread-locals that the goroutines have made.
  race::show();
  race::acquire(this);
  race::hide();
  running_.done();
}

void simulator::run_seed(machine& m, std::uint64_t seed) noexcept {
  seed_.store(seed, std::memory_order_relaxed);
  chooser_.restart(seed);
  m.random.seed(std::uint64_t{chooser_.random().below(UINT32_MAX)} << 32U);  // for select
  m.note_time(os::now());
  m.thread_locks.store(0, std::memory_order_relaxed);
  os::set_virtual_time(detail::to_nanos(start_time));
  first_step_ = steps();
  was_woken_from_outside_ = false;
  clock_runs_ = true;
  drive(m, &simulator::call_body);
  if (!verdict_) drive(m, &simulator::conclude);
  while (p_.timers.take_any(m) != nullptr) {
  }
}

void simulator::call_body() { body_(); }

// On a goroutine, since a destructor or the framework may call weft.
void simulator::conclude() {
  while (sched::timer* const pending = p_.timers.take_any(scope{call::stays}.thread())) {
    if (detail::delayed_call* const planned = detail::delayed_call_of(*pending)) planned->drop();
  }
  if (settings_.has_failed()) fail(failure_kind::failed_check);
}

void simulator::drive(machine& m, void (simulator::*root)()) noexcept {
  const std::uint64_t balance = balance_of(m);
  go({.name = "test body"}, [this, root] {
    race::acquire(this);
    (this->*root)();
  });
  sched::stop_if_exiting();  // then nothing is queued
  root_ = members_.begin()->first;
  if (first_id_ == 0) first_id_ = root_->id.load(std::memory_order_relaxed);
  // One that waits for a descriptor before it has started is no member, and one that has wound up is not counted.
  while (!verdict_ && (!members_.empty() || balance_of(m) != balance)) {
    admit_from_outside();
    sched::poll_now(m, group_, 0);
    if (chooser_.prefers_timer() && fire_timer(m)) continue;
    if (!chooser_.empty()) {
      resume(m, chooser_.take());
    } else if (!drain_poller(m) && !end_idle_wait(m) && !await_outside(m) && !advance_clock(m)) {
      sched::stop_if_exiting();
      fail(root_ != nullptr ? failure_kind::deadlock : failure_kind::leak);
    }
  }
}

void simulator::resume(machine& m, goroutine& next) noexcept {
  member& known = members_[&next];
  known = {.standing = chooser_.rank_after_turn(known.standing), .last_step = steps()};
  p_.picks_to_upkeep = 0;
  if (!sched::execute(m, next)) return;
  members_.erase(&next);
  if (&next != root_) return;
  root_ = nullptr;
  clock_runs_ = false;
}

void simulator::on_call(machine& m, bool nested) noexcept {
  may_hold_lock_ = nested;
  if (nested) return;
  race::show();
  race::release(this);
  race::hide();
  count_step();
  offer_switch(m);
}

// The switch here lets a woken goroutine overtake what its waker does next, be that no weft call at all.
void simulator::on_runnable(machine& m, goroutine& runnable) noexcept {
  if (&runnable == &m.running() && !std::exchange(is_interrupted_, false)) {
    members_[&runnable].standing = chooser_.lowest_rank();
  }
  admit(runnable);
  if (&runnable != &m.running() && m.runs_goroutine() && !may_hold_lock_) offer_switch(m);
}

void simulator::offer_switch(machine& m) noexcept {
  if (detail::thread_mutex::is_any_held()) return;
  const bool must = verdict_ || sched::exiting.load();
  if (!must && (!settings_.switch_in_calls || is_in_stop_callback(m.running()))) return;
  is_interrupted_ = true;
  detail::follow(detail::plan_yield(m));
}

// The goroutine stays in its handler, where the leak checker can still reach the exception and the callable.
void simulator::on_exception(const goroutine& self) noexcept {
  os::message text;
  const std::size_t prefix = text.text().size();
  fail(failure_kind::exception, std::string{sched::describe_escape(text, self).text().substr(prefix)});
  detail::wait_forever(detail::wait_reason::select_no_cases);
}

void simulator::admit(goroutine& runnable) noexcept {
  if (runnable.id.load(std::memory_order_relaxed) < first_id_) {
    return runnable.set_status(g_status::dead);  // for dumps
  }
  const auto [known, is_new] = members_.try_emplace(&runnable);
  if (is_new) known->second = {.standing = chooser_.first_rank(), .last_step = steps()};
  chooser_.add(runnable, known->second.standing);
}

void simulator::admit_from_outside() noexcept {
  while (goroutine* const woken = group_.prompt.pop()) {
    was_woken_from_outside_ |= woken->id.load(std::memory_order_relaxed) >= first_id_;
    admit(*woken);
  }
}

bool simulator::fire_timer(machine& m) noexcept {
  const std::optional<goroutine*> woken = p_.timers.expire_one(m, detail::clock_now(), chooser_.random());
  if (!woken) return false;
  if (*woken != nullptr) admit(**woken);
  count_step();
  return true;
}

// One poll takes only so many events. The kernel hands them out in order, so the interruption comes last.
bool simulator::drain_poller(machine& m) noexcept {
  if (!group_.poller.is_in_use()) return false;
  group_.poller.interrupt();
  detail::wake_list woken;
  while (!group_.poller.collect(m, woken)) sched::stop_if_exiting();
  sched::enqueue_polled(m, woken);
  return !chooser_.empty();
}

// One at a time, so that each finds the others parked.
bool simulator::end_idle_wait(machine& m) noexcept {
  detail::waking_guard guard{m, idle_lock_};
  detail::waiter* const first = idle_waiters_.take();
  if (first != nullptr) guard.woken.add(*first);
  return first != nullptr;
}

bool simulator::await_outside(machine& m) noexcept {
  const os::nanos length = settings_.outside_wait.length().count();
  if (length == 0) return false;
  const auto has_news = [this] { return !chooser_.empty() || !group_.prompt.empty(); };
  os::nanos now = os::now();
  waits_for_outside_.store(true, std::memory_order_relaxed);
  for (const os::nanos deadline = detail::saturating_add(now, length); !has_news() && now < deadline;) {
    group_.poller.forget_past_alarm(now);
    detail::wake_list woken;
    now = group_.poller.wait(m, woken, deadline, now);
    sched::enqueue_polled(m, woken);
  }
  waits_for_outside_.store(false, std::memory_order_relaxed);
  was_woken_from_outside_ |= !chooser_.empty();
  return has_news();
}

bool simulator::advance_clock(machine& m) noexcept {
  const os::nanos next = clock_runs_ ? p_.timers.advance(m, detail::is_unread_ticker) : os::never;
  if (next != os::never) os::set_virtual_time(std::max(next, detail::clock_now()));
  return next != os::never;
}

void simulator::count_step() noexcept {
  steps_.store(steps() + 1, std::memory_order_relaxed);
  if (steps() - first_step_ > settings_.step_limit) fail(failure_kind::step_limit);
}

// The run stops at once: after an exception, the other goroutines may refer to what it has unwound.
void simulator::fail(failure_kind kind, std::string exception) noexcept {
  const race::hidden hidden;
  if (verdict_) return;
  verdict_ = verdict{.kind = kind,
                     .exception = std::move(exception),
                     .seed = seed(),
                     .steps = steps() - first_step_,
                     .elapsed = detail::clock_now() - detail::to_nanos(start_time),
                     .was_woken_from_outside = was_woken_from_outside_};
}

void simulator::list_leftovers() {
  sched::for_each_record([this](goroutine& record) {
    const auto known = members_.find(&record);
    if (known != members_.end()) {
      verdict_->leftovers.push_back({&record, known->second.last_step - first_step_ < verdict_->steps / 2});
    } else if (record.status.load(std::memory_order_relaxed) == g_status::waiting &&
               sched::group_index_of(record.lane()) == group_.index) {
      verdict_->leftovers.push_back({&record, false});
    }
  });
}

}  // namespace weft::testing
