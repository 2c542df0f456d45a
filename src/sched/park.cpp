// Parking, readying, yielding, and the requests that a goroutine serves on entering the runtime.
//
// The usual paths call nothing but in their last statement, so they save no registers (yield, pingpong).
#include "sched/park.hpp"

#include <sched.h>

#include <weft/goroutine.hpp>

#include "sched/lifetime.hpp"
#include "sched/queues.hpp"
#include "sched/services.hpp"
#include "sched/simulation.hpp"
#include "sched/spawn.hpp"

namespace weft::sched {
namespace {

namespace request = detail::request;

// The scheduling loop runs `chosen`, if there is one.
detail::switch_plan plan_return_to_loop(machine& m, goroutine& self, goroutine* chosen) noexcept {
  m.chosen = chosen;
  return plan_switch(m, self.context, self.stack, m.own);
}

// A locked goroutine never leaves its thread. Whoever takes it from a queue hands over a P.
void wait_on_own_thread(machine& m) noexcept {
  const fiber::resting_place::mark resting{m.resting, fiber::position::here()};
  await_processor(m);
  stop_if_exiting();
  m.slices.add();
  m.switches.add();
  m.running().become<event_kind::resumed>();
}

[[gnu::noinline]] detail::switch_plan park_thread(machine& m) noexcept {
  if (!m.runs_goroutine()) {
    block_thread(m, os::never);
    return {};
  }
  {
    reassignment moves{m.group()};
    moves.pass_on(moves.detach(m));
  }
  wait_on_own_thread(m);
  return {};
}

// `next` is null if it has yet to be picked.
[[gnu::noinline]] detail::switch_plan switch_slowly(machine& m, goroutine& self, goroutine* next) noexcept {
  if (next == nullptr) next = pick_slowly(m, *m.p());
  if (next == &self) {
    self.become<event_kind::resumed>();
    m.switches.add();
    return {};
  }
  if (next == nullptr || !prepare_switch(*m.p(), *next)) return plan_return_to_loop(m, self, next);
  return plan_switch(m, self.context, self.stack, *next);
}

WEFT_INLINE detail::switch_plan park_inline(machine& m, goroutine& self) noexcept {
  if (self.kind != g_kind::ordinary) [[unlikely]] {
    return park_thread(m);
  }
  self.context.save(m.slots);
  goroutine* const next = pick_quickly(m, *m.p());
  // The caller's own registers are not saved, so this also catches picking itself.
  if (next == nullptr || next->kind != g_kind::ordinary || !next->context.is_saved()) [[unlikely]] {
    return switch_slowly(m, self, next);
  }
  return plan_switch(m, self.context, self.stack, *next);
}

WEFT_INLINE detail::switch_plan queue_and_park(machine& m, detail::biased_lock& lock, detail::wait_queue& queue,
                                               detail::waiter& self) noexcept {
  goroutine& parking = *self.owner;
  queue.push_back(self);
  lock.unlock(m);
  return park_inline(m, parking);
}

[[gnu::noinline]] detail::switch_plan report_and_park(machine& m, detail::biased_lock& lock, detail::wait_queue& queue,
                                                      detail::waiter& self) noexcept {
  report(event_kind::parked, *self.owner);
  return queue_and_park(m, lock, queue, self);
}

[[gnu::noinline]] void ready_slowly(machine& m, goroutine& woken) noexcept {
  if (mark_runnable(woken)) make_next(m, woken);
}

[[gnu::noinline]] detail::switch_plan yield_slowly(machine& m) noexcept {
  if (!m.runs_goroutine()) {
    sched_yield();
    return {};
  }
  goroutine& self = m.running();
  self.become<event_kind::requeued>();
  enqueue_yielding(m, *m.p(), self);
  return park(m);
}

void regain_processor(machine& m) noexcept {
  if (reassignment{m.group()}.reclaim(m)) return m.slices.add();
  goroutine& self = m.running();
  self.become<event_kind::requeued>();
  dispatch(self);
  if (self.kind == g_kind::locked) return wait_on_own_thread(m);
  self.context.save(m.slots);
  detail::follow(plan_return_to_loop(m, self, nullptr));
}

void serve_monitor(machine& m) noexcept {
  processor& p = *m.p();
  const bool slice_over = m.is_asked(request::slice_over);
  end_slice_if_asked(m, p);
  // Upkeep alone is a reason to yield only if it finds something more urgent.
  const priority level = m.running().level();
  if (upkeep(m, p, level) && p.favoured == level && !(p.has_prompt && level == priority::normal) && !slice_over) return;
  m.count_preemption(m);
  p.picks_to_upkeep = 0;
  detail::follow(detail::plan_yield(m));
}

}  // namespace

void wake_plain_thread(goroutine& stand_in) noexcept {
  machine& m = *machine::of_stand_in(stand_in);
  // Release: pairs with block_thread(), and publishes the outcome of the wait.
  stand_in.status.store(g_status::runnable, std::memory_order_release);
  m.bell.ring();
}

bool block_thread(machine& m, os::nanos deadline) noexcept {
  // Long enough for a goroutine on another core to answer, so that neither thread sleeps.
  constexpr os::nanos spin = 10 * os::microsecond;
  const auto wait_until = [&m](os::nanos limit) {
    while (m.own.status.load(std::memory_order_acquire) == g_status::waiting) {
      if (!m.await_bell(limit, spin)) return false;
    }
    return true;
  };
  if (deadline != os::never) return wait_until(deadline);
  if (wait_until(os::now() + 50 * os::millisecond)) return true;
  // Only a wait that lasts is worth the monitor's check for a deadlock.
  ensure_started();
  const fiber::resting_place::mark resting{m.resting, fiber::position::here()};
  m.waits_for_good.store(true);
  services::wake_monitor_by(0);
  wait_until(os::never);
  m.waits_for_good.store(false);
  return true;
}

bool prepare_switch(processor& p, goroutine& next) noexcept {
  if (next.kind == g_kind::unstarted) give_stack(p, next);
  return next.kind == g_kind::ordinary && next.context.is_saved();
}

[[gnu::noinline]] detail::switch_plan plan_watched_switch(machine& m, fiber::context& from, fiber::stack* leaving,
                                                          goroutine& next) noexcept {
  report(event_kind::resumed, next);
  take_over(m, from, next);
  if (!m.jumps()) return {&from.registers, &next.context.registers};
  fiber::jump(from, leaving, next.context, next.stack, m.own_stack, &from == &m.discarded);
  return {};
}

detail::switch_plan park(machine& m) noexcept { return park_inline(m, m.running()); }

void end_slice_if_asked(machine& m, processor& p) noexcept {
  p.picks_to_upkeep = 0;
  if (!m.is_asked(request::slice_over)) return;
  m.clear(request::slice_over);
  m.slices.add();
  if (goroutine* const next = p.take_next()) enqueue_yielding(m, p, *next);
}

}  // namespace weft::sched

namespace weft::detail {

using sched::machine;

void ready(thread_state& thread, goroutine& woken) noexcept {
  machine& m = machine::of(thread);
  if (woken.kind == sched::g_kind::plain_thread) [[unlikely]] {
    return sched::wake_plain_thread(woken);
  }
  woken.set_status(sched::g_status::runnable);
  if (sched::has_listeners()) [[unlikely]] {
    return sched::ready_slowly(m, woken);
  }
  sched::make_next(m, woken);
}

switch_plan park_in(thread_state& thread, biased_lock& lock, wait_queue& queue, waiter& self,
                    wait_reason reason) noexcept {
  machine& m = machine::of(thread);
  goroutine& parking = m.running();
  sched::store_waiting(m, parking, reason);
  self.owner = &parking;
  self.claim = nullptr;
  if (sched::has_listeners()) [[unlikely]] {
    return sched::report_and_park(m, lock, queue, self);
  }
  return sched::queue_and_park(m, lock, queue, self);
}

switch_plan plan_yield(thread_state& thread) noexcept {
  machine& m = machine::of(thread);
  goroutine& self = m.running();
  if (self.kind != sched::g_kind::ordinary) [[unlikely]] {
    return sched::yield_slowly(m);
  }
  self.set_status(sched::g_status::runnable);
  if (sched::has_listeners() || !sched::enqueue_yielding_quickly(*m.p(), self)) [[unlikely]] {
    return sched::yield_slowly(m);
  }
  return sched::park_inline(m, self);
}

thread_state* serve_requests(thread_state& thread, call kind, bool nested) noexcept {
  machine& m = machine::of(thread);
  if (m.is_asked(request::fence)) real_atomics::full_fence();
  for (unsigned round = 0; m.is_asked(request::frozen); ++round) real_atomics::back_off(round);
  if (m.group().is_simulated() && m.runs_goroutine()) {
    sched::current_simulation->on_call(m, nested);
    return &m;
  }
  if (nested) return &m;
  if (m.is_asked(request::give_way)) {
    m.clear(request::give_way);
    if (kind != call::may_wait && m.runs_goroutine()) sched::services::suspend_caller(m);
  }
  if (kind != call::may_wait || !m.runs_goroutine()) return &m;
  sched::stop_if_exiting();
  if (m.p() == nullptr) {
    sched::regain_processor(m);
  } else if (m.is_asked(request::upkeep | request::slice_over)) {
    sched::serve_monitor(m);
  }
  return this_thread();
}

}  // namespace weft::detail
