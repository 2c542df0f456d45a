// Retaking, lending and ending slices. The monitor never allocates, prints or takes a lock that is not the runtime's.
// What it reads of Ps and Ms are hints, loaded relaxed, until it has frozen the M.
#include "preempt/retake.hpp"

#include <algorithm>

#include "preempt/suspend.hpp"
#include "sched/dispatch.hpp"
#include "sched/polling.hpp"
#include "sched/services.hpp"

namespace weft::preempt {
namespace {

namespace request = detail::request;
using os::microsecond;
using os::millisecond;
using os::nanos;
using sched::m_state;
using sched::machine;
using sched::processor;
using sched::reassignment;
using sched::time_slice;

// An M that has not answered a request for this long is computing, or blocked.
constexpr nanos answer_time = 500 * microsecond;
// How much CPU time a goroutine gets without a P before it must stop, or find one.
constexpr nanos grace = 2 * millisecond;
// Blocks that come this close together are one burst.
constexpr nanos burst_gap = 2 * millisecond;

// Beside batch work nobody else looks at timers and descriptors, so the monitor does so this often.
constexpr nanos batch_period = 250 * microsecond;
// The monitor stays alert for this long after urgent work has woken it, so that a flood does not wake it for each.
constexpr nanos hurry_time = 400 * microsecond;

nanos patience_with(const machine& m) noexcept {
  return m.running().level() == priority::batch ? retaker::short_patience : answer_time;
}

bool others_wait(const processor& p) noexcept {
  const sched::processor_group& group = *p.home;
  return p.has_work() || group.has_global_work() || group.suspended.size() != 0 || p.index >= group.procs() ||
         p.lender.load(std::memory_order_relaxed) != nullptr;
}

}  // namespace

void retaker::round(nanos now, outcome& found) noexcept {
  now_ = now;
  outcome_ = &found;
  if (now - last_block_ > burst_gap) blocks_in_a_row_ = 0;
  const bool prompt_waited = !group_.prompt.empty();
  for (processor* const p : group_.processors()) {
    if (machine* const m = p->owner.load(std::memory_order_relaxed)) inspect(*p, *m);
    fire_neglected_timers(*p);
  }
  if (!group_.has_free_processor() && now - group_.last_poll.load(std::memory_order_relaxed) >= batch_period) {
    sched::poll_now(self_, group_, now);
  }
  if (group_.is_preempted()) {
    if (group_.has_priorities()) lend_for_urgent_work();
    lend_for_prompt_work(prompt_waited);
  }
  sched::recheck(group_);
  // The thread that was given the P needs some time to wake, and then to block in its turn.
  found.retook = found.retook || last_block_ == now ||
                 (now - last_block_ < 200 * microsecond && blocks_in_a_row_ > 2 && group_.has_work());
}

void retaker::wake_by(nanos time) noexcept { outcome_->wake_by = std::min(outcome_->wake_by, time); }

void retaker::ask_for_upkeep(machine& m) const noexcept {
  if (m.is_asked(request::upkeep)) return;
  m.notes.upkeep_asked_at = now_;
  m.ask(request::upkeep);
}

template <std::predicate<reassignment&> Dispose>
bool retaker::take(processor& p, machine& m, Dispose dispose) noexcept {
  bool taken = m.p() == &p && m.runs_goroutine();
  if (taken) {
    reassignment moves{group_};
    taken = dispose(moves);
  }
  if (taken) catch_after(m, grace, signals_work_);
  sched::thaw(m);
  return taken;
}

void retaker::inspect(processor& p, machine& m) noexcept {
  m.note_time(now_);
  sched::monitor_notes& notes = m.notes;
  const nanos elapsed = now_ - std::exchange(notes.seen_at, now_);
  const std::uint32_t calls = m.calls.load(std::memory_order_relaxed);
  const std::uint64_t switches = m.switches.read();
  const std::uint32_t new_calls = calls - std::exchange(notes.calls, calls);
  const std::uint64_t new_switches = switches - std::exchange(notes.switches, switches);
  if (const std::uint64_t slices = m.slices.read(); std::exchange(notes.slices, slices) != slices) {
    notes.slice_began = now_;
    notes.slice_began_cpu = 0;
  }
  if (new_calls != 0 || new_switches != 0 || !m.in_runtime.load(std::memory_order_relaxed)) notes.progressed_at = now_;
  outcome_->others_calls += std::min(new_calls, outcome_->its_calls);
  if (new_calls > outcome_->its_calls) {
    outcome_->busiest = &m;
    outcome_->its_calls = new_calls;
  }
  if (!m.runs_goroutine()) return;

  // The runtime itself is stuck, as when a value's move allocates. A suspended thread may hold the lock.
  if (now_ - notes.progressed_at >= millisecond && group_.suspended.size() != 0 &&
      os::activity_of(m.thread_id) != os::activity::runnable) {
    notes.progressed_at = now_;
    reassignment{group_}.release_suspended();
  }

  if (now_ - p.last_upkeep.load(std::memory_order_relaxed) >= patience_with(m)) ask_for_upkeep(m);
  outcome_->calm = outcome_->calm && !m.is_asked(request::upkeep);
  if (!group_.is_preempted() && p.index < group_.procs()) return;
  if (m.running().level() == priority::batch && !group_.has_free_processor()) {
    if (group_.poller.is_in_use()) wake_by(now_ + batch_period);
    wake_by(std::max(p.timers.next_due() - short_patience, now_));
  }
  // A goroutine is waiting in run_next behind one that runs for long.
  if (p.peek_next() != nullptr && static_cast<nanos>(new_switches) * 10 * microsecond < elapsed)
    sched::wake_spinner(group_);

  // A thread that calls weft every few microseconds is not asleep, and will answer a request.
  const bool busy = static_cast<nanos>(new_calls) * 5 * microsecond > elapsed;
  const nanos cpu = busy && !m.is_asked(request::slice_over) ? 0 : os::read_clock(m.cpu_clock);
  if (notes.slice_began_cpu == 0) notes.slice_began_cpu = cpu;
  if (!busy && retake_if_blocked(p, m, cpu)) return;
  if (others_wait(p)) end_slice(p, m, cpu, busy);
}

bool retaker::retake_if_blocked(processor& p, machine& m, nanos cpu) noexcept {
  sched::monitor_notes& notes = m.notes;
  const nanos wall = now_ - std::exchange(notes.sampled_at, now_);
  const nanos used = cpu - std::exchange(notes.sampled_cpu, cpu);
  // With nothing waiting, the only gain is that the monitor can sleep.
  if (!others_wait(p) && p.timers.next_due() > now_ && now_ - notes.slice_began < time_slice) return false;
  // In a burst the CPU clock is passed over: it needs two rounds (blocking).
  if (2 * used >= wall && blocks_in_a_row_ == 0) return false;
  // A thread that only lacks a core uses no CPU time either, so the kernel must agree. A thread that it shows asleep
  // has passed a fence, and passes another when it wakes: no heavy one is needed.
  os::activity activity = os::activity::runnable;
  const bool frozen = sched::freeze(m, [&] {
    activity = os::activity_of(m.thread_id);
    if (activity != os::activity::unknown) return activity != os::activity::runnable;
    if (used != 0 || wall < answer_time) return false;
    detail::real_atomics::heavy_fence();
    return true;
  });
  if (!frozen) return false;
  const bool taken = take(p, m, [&](reassignment& moves) {
    processor& freed = moves.evict(m, m_state::blocked);
    self_.count_handoff(m, freed);
    machine* const holder =
        activity == os::activity::in_futex && p.index < group_.procs() ? likely_lock_holder() : nullptr;
    if (holder != nullptr) {
      moves.resume(freed, *holder);
    } else {
      moves.pass_on(freed);
    }
    return true;
  });
  if (!taken) return false;
  last_block_ = now_;
  // Making a thread takes longer than noticing that one is needed, so in a burst they are made ahead.
  const std::uint32_t wanted = std::min({++blocks_in_a_row_ / 2, p.ring.size(), 8U});
  if (wanted > group_.spare.size()) sched::services::request_workers(group_, wanted - group_.spare.size());
  return true;
}

// A thread that blocks on a futex may want a lock that a suspended one holds, most likely inside a library. Starting
// another goroutine might only block one more thread. So suspended ones go first: 1, then 3, then 7... in a row.
machine* retaker::likely_lock_holder() noexcept {
  machine* const oldest = group_.suspended.front();
  if (oldest == nullptr) {
    resumes_left_ = resumes_granted_ = 1;
    return nullptr;
  }
  if (resumes_left_ == 0) {
    resumes_left_ = resumes_granted_ = std::min(2 * resumes_granted_ + 1, 2 * group_.suspended.size() + 1);
    return nullptr;
  }
  --resumes_left_;
  for (machine* each = oldest; each != nullptr; each = each->next) {
    if (each->suspended_in_library) return each;
  }
  return oldest;
}

void retaker::end_slice(processor& p, machine& m, nanos cpu, bool makes_calls) noexcept {
  const sched::monitor_notes& notes = m.notes;
  if (now_ - notes.slice_began < time_slice) return;
  if (!m.is_asked(request::slice_over)) return m.ask(request::slice_over);
  // On a busy machine a loop of sched_yield gets almost no CPU time, and would keep its P for seconds.
  const nanos used = std::max(cpu - notes.slice_began_cpu, (now_ - notes.slice_began) / 5);
  // One that makes only calls which keep its thread can stop in one of those.
  if ((!makes_calls && used < time_slice - millisecond) || (group_.has_free_processor() && p.index < group_.procs()))
    return;
  if ((signals_work_ || makes_calls) && used < 3 * time_slice) {
    if (p.has_work() && group_.spare.size() == 0 && !group_.is_watched()) sched::services::request_workers(group_, 1);
    m.ask_to_give_way(notes.slices);
    // The signal comes at a kernel tick. Taking the P now would run more threads than there are Ps until then.
    if (signals_work_) signal_after(m, microsecond);
    return;
  }
  if (!sched::freeze(m)) return;
  take(p, m, [&](reassignment& moves) {
    moves.pass_on(moves.evict(m, m_state::computing));
    self_.count_preemption(m);
    return true;
  });
}

bool retaker::is_inattentive(const machine& m) const noexcept {
  return m.is_asked(request::upkeep) && now_ - m.notes.upkeep_asked_at >= patience_with(m);
}

void retaker::fire_neglected_timers(processor& p) noexcept {
  const machine* const m = p.owner.load(std::memory_order_relaxed);
  if (group_.spinners() != 0 || (group_.is_watched() && group_.idle() != 0)) return;
  if (m != nullptr && !is_inattentive(*m)) {
    if (m->is_asked(request::upkeep) && p.timers.next_due() <= now_)
      wake_by(m->notes.upkeep_asked_at + patience_with(*m));
    return;
  }
  if (p.timers.next_due() <= now_) {
    sched::run_batch woken;
    sched::dispatch_prompt({woken.data(), p.timers.expire(self_, now_, woken)});
  }
  wake_by(p.timers.next_due());
}

// The computing thread runs on without its P, and gets that back as soon as the borrower's goroutines have parked.
bool retaker::lend(processor& p, machine& m) noexcept {
  return sched::freeze(m) && take(p, m, [&](reassignment& moves) {
           processor& freed = moves.evict(m, m_state::computing);
           freed.lender.store(&m, std::memory_order_relaxed);
           if (!moves.give_to_worker(freed)) {
             moves.pass_on(freed);  // back to the lender, until there is a thread
             return false;
           }
           // Every core may be computing.
           machine& borrower = *freed.owner.load(std::memory_order_relaxed);
           if (!borrower.urgent.exchange(true, std::memory_order_relaxed)) os::set_urgent(borrower.thread_id, true);
           return true;
         });
}

// One P for each urgent goroutine that waits, from batch work before normal work.
void retaker::lend_for_urgent_work() noexcept {
  if (!group_.hurried.load(std::memory_order_relaxed)) hurried_since_ = now_;
  if (now_ - hurried_since_ < hurry_time) {
    if (group_.hurried.load(std::memory_order_relaxed)) wake_by(now_ + short_patience);
  } else {
    group_.hurried.store(false);  // sequentially consistent, against make_way_for_urgent()
    hurried_since_ = now_;
  }
  std::size_t waiting = group_.has_free_processor() ? 0 : group_.queues[priority::urgent].size();
  for (const priority level : {priority::batch, priority::normal}) {
    for (processor* const p : group_.processors()) {
      machine* const m = p->owner.load(std::memory_order_relaxed);
      if (waiting == 0 || m == nullptr || p->index >= group_.procs()) continue;
      // Such an M is about to pick.
      const bool looks = !m->runs_goroutine();
      if (looks ? level != priority::batch : m->running().level() != level) continue;
      --waiting;
      wake_by(now_ + short_patience);
      if (looks || p->lender.load(std::memory_order_relaxed) != nullptr) continue;
      ask_for_upkeep(*m);
      if (now_ - m->notes.upkeep_asked_at >= short_patience && lend(*p, *m)) self_.count_preemption(*m);
    }
  }
}

// A goroutine that a timer or a descriptor woke need not wait for a slice to end.
void retaker::lend_for_prompt_work(bool waited_a_round) noexcept {
  if (group_.has_free_processor()) return;
  const auto attends = [&](const processor* p) {
    return p->status.load(std::memory_order_relaxed) == sched::p_status::running &&
           now_ - p->last_upkeep.load(std::memory_order_relaxed) < 50 * microsecond;
  };
  bool for_global = !group_.prompt.empty() && (waited_a_round || std::ranges::none_of(group_.processors(), attends));
  for (processor* const p : group_.processors()) {
    machine* const m = p->owner.load(std::memory_order_relaxed);
    if (m == nullptr || p->index >= group_.procs() || (!for_global && p->prompt.size() == 0)) continue;
    const priority level = m->running().level();
    if (level == priority::urgent) continue;
    if (is_inattentive(*m)) {
      if (lend(*p, *m)) for_global = false;
    } else if (level == priority::batch) {
      ask_for_upkeep(*m);
      wake_by(now_ + short_patience);
    }
  }
}

}  // namespace weft::preempt
