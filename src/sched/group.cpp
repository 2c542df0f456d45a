// Moving processors between threads.
#include "sched/group.hpp"

#include <algorithm>

#include "sched/dispatch.hpp"
#include "sched/polling.hpp"
#include "sched/queues.hpp"
#include "sched/resting.hpp"
#include "sched/services.hpp"

namespace weft::sched {

constinit processor_group main_group;

namespace {

// Roughly what waking a thread costs its waker, in nanoseconds.
constexpr std::uint32_t wake_cost = 3000;

constinit std::array<processor_group*, most_groups> all_groups{&main_group};
constinit std::atomic<std::uint32_t> group_count{1};

// Under the group's lock.
void settle_account(processor& p, const machine* next_owner, os::nanos now) noexcept {
  p.account.publish(p.account.latest().passed_to(next_owner, now));
}

}  // namespace

// Acquire: pairs with list_group().
std::span<processor_group* const> groups() noexcept {
  return {all_groups.data(), group_count.load(std::memory_order_acquire)};
}

void list_group(processor_group& made) noexcept {
  made.index = static_cast<std::uint32_t>(groups().size());
  all_groups[made.index] = &made;
  group_count.store(made.index + 1, std::memory_order_release);
}

// Relaxed: see machine::group().
void processor_group::take_in(machine& m) noexcept {
  m.home.store(this, std::memory_order_relaxed);
  m.children.store(kind == group_kind::exclusive ? main_lane : make_lane(index, priority::normal),
                   std::memory_order_relaxed);
}

bool processor_group::has_work() const noexcept {
  return has_global_work() || std::ranges::any_of(processors(), &processor::has_queued_work);
}

std::size_t processor_group::global_size() const noexcept {
  std::size_t size = prompt.size();
  for (const global_queue& each : queues.values) size += each.size();
  return size;
}

// A narrowed group's running Ps look at their timers all the time. A resting P that came for those too would never
// rest (crawler). Relaxed: whoever stops the P, or lifts the limit, rechecks.
os::nanos processor_group::next_timer(const processor& keeper) const noexcept {
  constexpr os::nanos patience = 200 * os::microsecond;
  const os::nanos due = keeper.timers.next_due();
  if (!is_narrowed() || keeper.owner.load(std::memory_order_relaxed) == nullptr) return due;
  return std::max(due, keeper.last_upkeep.load(std::memory_order_relaxed) + patience);
}

os::nanos processor_group::next_timer() const noexcept {
  os::nanos next = os::never;
  for (const processor* const p : processors()) next = std::min(next, next_timer(*p));
  return next;
}

// The relaxed accesses in this class are ordered by the group's lock.

reassignment::~reassignment() {
  group_.lock.release();
  if (to_wake_ != nullptr) to_wake_->bell.ring();
  if (interrupt_watcher_) group_.poller.interrupt();
  if (recheck_) recheck(group_);
}

void reassignment::wake_later(machine& m) noexcept {
  if (machine* const earlier = std::exchange(to_wake_, &m)) earlier->bell.ring();
}

void reassignment::attach(machine& m, processor& p) noexcept {
  const os::nanos now = os::now();
  p.owner.store(&m, std::memory_order_relaxed);
  if (p.status.load(std::memory_order_relaxed) != p_status::running) {
    p.status.store(p_status::running, std::memory_order_relaxed);
    ++group_.running_count;
    if (std::exchange(group_.monitor_asleep, false)) services::wake_monitor_by(0);
  }
  settle_account(p, &m, now);
  p.picks_to_upkeep = 0;
  m.last_p = &p;
  m.note_time(now);
  // A locked goroutine brings its thread along when its group has closed.
  if (&m.group() != &group_) group_.take_in(m);
  m.state.store(m_state::active, std::memory_order_relaxed);
  report({.kind = event_kind::attached, .m = &m, .p = &p});
  m.held.store(&p, std::memory_order_release);  // publishes the P to machine::p()
  if (m.is_asked(detail::request::no_processor)) m.clear(detail::request::no_processor);
}

processor& reassignment::detach(machine& m) noexcept {
  processor& p = *m.p();
  p.owner.store(nullptr, std::memory_order_relaxed);
  report({.kind = event_kind::detached, .m = &m, .p = &p});
  m.held.store(nullptr, std::memory_order_relaxed);
  return p;
}

processor& reassignment::evict(machine& m, m_state why) noexcept {
  m.ask(detail::request::no_processor);
  processor& p = detach(m);
  if (why == m_state::blocked) p.handoffs.add();
  m.set_state(why);
  return p;
}

processor& reassignment::pop_idle(const processor* preferred) noexcept {
  const std::span<processor*> idle{group_.idle_list.data(), group_.idle()};
  if (preferred != nullptr && preferred->status.load(std::memory_order_relaxed) == p_status::idle) {
    std::swap(*std::find(idle.rbegin(), idle.rend(), preferred), idle.back());
  }
  group_.idle_count.store(group_.idle() - 1, std::memory_order_relaxed);
  return *idle.back();
}

bool reassignment::take_idle(machine& m) noexcept {
  if (group_.idle() == 0) return false;
  attach(m, pop_idle(m.last_p));
  return true;
}

bool reassignment::reclaim(machine& m) noexcept {
  if (m.p() != nullptr) return true;
  if (m.last_p != nullptr && m.last_p->lender.load(std::memory_order_relaxed) == &m) {
    m.last_p->lender.store(nullptr, std::memory_order_relaxed);
  }
  m.set_state(m_state::active);
  return take_idle(m);
}

void reassignment::give(processor& p, machine& receiver) noexcept {
  attach(receiver, p);
  if (&receiver != group_.watcher.load(std::memory_order_relaxed)) wake_later(receiver);
}

machine* reassignment::take_free_worker() noexcept {
  if (machine* const spare = group_.spare.back()) {
    group_.spare.remove(*spare);
    return spare;
  }
  machine* const watcher = group_.watcher.load(std::memory_order_relaxed);
  if (watcher != nullptr && watcher->state.load(std::memory_order_relaxed) == m_state::watching) {
    interrupt_watcher_ = true;
    return watcher;
  }
  services::request_workers(group_, 1);
  return nullptr;
}

bool reassignment::give_to_worker(processor& p) noexcept {
  machine* const worker = take_free_worker();
  if (worker != nullptr) give(p, *worker);
  return worker != nullptr;
}

bool reassignment::start_spinner() noexcept {
  machine* const worker = group_.idle() != 0 ? take_free_worker() : nullptr;
  if (worker == nullptr) return false;
  worker->set_spinning(true);
  give(pop_idle(worker->last_p), *worker);
  return true;
}

void reassignment::resume(processor& p, machine& suspended) noexcept {
  group_.suspended.remove(suspended);
  p.lender.store(nullptr, std::memory_order_relaxed);
  p.turn_began = 0;
  give(p, suspended);
  services::wake_monitor_by(p.timers.next_due());
}

void reassignment::release_suspended() noexcept {
  while (machine* const suspended = group_.suspended.front()) {
    group_.suspended.remove(*suspended);
    suspended->set_state(m_state::computing);
    wake_later(*suspended);
  }
}

void reassignment::pass_on(processor& p) noexcept {
  if (p.index >= group_.procs()) return bury(p);
  if (machine* const lender = p.lender.exchange(nullptr, std::memory_order_relaxed)) {
    attach(*lender, p);
    return services::wake_monitor_by(p.timers.next_due());
  }
  if ((p.has_work() || group_.has_global_work()) && give_to_worker(p)) return;
  make_idle(p);
}

void reassignment::make_idle(processor& p) noexcept {
  if (p.index >= group_.procs()) return bury(p);
  // A P never waits for a new thread, which may need a lock that a suspended one holds.
  if (machine* const favoured = group_.suspended.oldest_of(p.favoured)) return resume(p, *favoured);
  if (machine* const suspended = group_.suspended.front()) return resume(p, *suspended);
  if (goroutine* const next = p.take_next()) push_ring(p, p.ring, *next);
  offer_backlog(p);
  stop(p, p_status::idle);
  group_.idle_list[group_.idle()] = &p;
  group_.idle_count.store(group_.idle() + 1, std::memory_order_relaxed);
  recheck_ = true;
}

void reassignment::stop(processor& p, p_status next) noexcept {
  if (p.status.exchange(next, std::memory_order_relaxed) != p_status::running) return;
  --group_.running_count;
  settle_account(p, nullptr, os::now());
}

void reassignment::bury(processor& p) noexcept {
  stop(p, p_status::dead);
  p.lender.store(nullptr, std::memory_order_relaxed);
  give_work_away(*detail::this_thread(), p);
  p.stacks.flush();
  recheck_ = true;
}

void reassignment::resize(std::uint32_t procs) noexcept {
  group_.proc_count.store(procs, std::memory_order_relaxed);
  for (processor* const p : group_.processors()) {
    const p_status status = p->status.load(std::memory_order_relaxed);
    if (p->index < procs) {
      if (status == p_status::dead) make_idle(*p);
    } else if (status == p_status::idle) {
      bury(pop_idle(p));
    } else if (status == p_status::running) {
      p->owner.load(std::memory_order_relaxed)->ask(detail::request::slice_over);
    }
  }
}

void wake_spinner(processor_group& group) noexcept {
  std::uint32_t none = 0;
  if (!group.can_start_processor() || group.spinners() != 0 || !group.spinning.compare_exchange_strong(none, 1)) return;
  detail::this_thread()->add_friction(wake_cost);
  reassignment moves{group};
  // Under the lock, so that whoever next frees a P or a thread sees no spinner in its recheck.
  if (!moves.start_spinner()) group.spinning.fetch_sub(1);
}

void announce_work(processor_group& group) noexcept {
  detail::real_atomics::full_fence();
  if (machine* const napper = group.napper.load(std::memory_order_relaxed)) napper->bell.ring();
  wake_spinner(group);
}

void recheck(processor_group& group) noexcept {
  detail::real_atomics::full_fence();
  if (group.is_closed()) return forward_to_main(group);
  if (group.idle() == 0 || group.spinners() != 0) return;
  if (group.can_start_processor() && group.has_work()) return wake_spinner(group);
  // The M that armed a timer may have counted on watching it, and lost that place to another.
  if (group.is_watched()) return group.poller.wake_by(group.next_timer());
  const os::nanos next = group.next_timer();
  const bool polled = group.poller.is_in_use();
  if (next == os::never && !polled) return;
  // A running P polls between goroutines, and the monitor is awake to see a far timer come near.
  const os::nanos now = os::now();
  const bool polls_are_late = polled && (group.polls_lag.load(std::memory_order_relaxed) || is_poll_late(group, now));
  if (group.idle() >= group.procs() || next - 2 * os::millisecond < now || polls_are_late) wake_spinner(group);
}

void await_processor(machine& m) noexcept {
  // A thread that sleeps takes some 25 us to wake (lockedpingpong).
  while (m.p() == nullptr) m.await_bell(os::never, 20 * os::microsecond);
}

}  // namespace weft::sched
