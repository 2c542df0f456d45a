// The deadlock report.
#include "preempt/deadlock.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "poll/descriptor.hpp"
#include "preempt/supply.hpp"
#include "sched/group.hpp"
#include "sched/lifetime.hpp"
#include "sched/services.hpp"

namespace weft::preempt {
namespace {

using sched::m_role;
using sched::machine;
using sched::processor_group;

struct survey {
  int known_threads = detail::race::enabled ? 1 : 0;  // ThreadSanitizer has one of its own
  int waiting_threads = 0;
  int free_workers = 0;
  bool goroutine_runs = false;
  std::uint64_t activity = 0;
};

survey survey_threads() noexcept {
  survey seen;
  for (const machine* m = sched::newest_machine(); m != nullptr; m = m->older_record) {
    const m_role role = m->role.load();
    const bool waits =
        role == m_role::plain && m->waits_for_good.load() && m->own.status.load() == sched::g_status::waiting;
    // A thread that waits for a descriptor is as good as running.
    if (waits && m->own.reason.load() == detail::wait_reason::io) continue;
    if (role == m_role::worker || role == m_role::helper || waits) ++seen.known_threads;
    if (waits) ++seen.waiting_threads;
    if (role == m_role::worker) {
      const sched::m_state state = m->state.load();
      seen.goroutine_runs |= !m->in_runtime.load() || state == sched::m_state::suspended;
      seen.free_workers += m->runs_goroutine() ? 0 : 1;
    }
    if (role == m_role::worker || role == m_role::plain) seen.activity += m->calls.load() + m->switches.read();
  }
  return seen;
}

bool can_be_woken(machine& self, const processor_group& group) noexcept {
  return !std::ranges::all_of(group.processors(), [&](sched::processor* p) { return p->timers.empty(self); }) ||
         (group.poller.is_in_use() && poll::any_descriptor_has_waiters(self));
}

// A watcher, or a spare that was one just now, may have taken a waiter from its descriptor and not yet queued it.
bool is_any_idle_worker_awake() noexcept {
  for (const machine* m = sched::newest_machine(); m != nullptr; m = m->older_record) {
    const sched::m_state state = m->state.load();
    const bool is_idle = state == sched::m_state::watching || state == sched::m_state::spare;
    if (m->role.load() == m_role::worker && is_idle && os::activity_of(m->thread_id) == os::activity::runnable)
      return true;
  }
  return false;
}

[[noreturn]] void report(std::string_view headline) noexcept {
  // Nothing else runs, so allocating is safe. A thread may have parked with a stream's lock, so that is not taken.
  fflush_unlocked(stdout);
  sched::services::report_standstill(headline);
  // Not _exit(), in which the sanitizers would complain of the threads that are left.
  for (;;) syscall(SYS_exit_group, 2);
}

}  // namespace

os::nanos deadlock_watch::check(machine& self, os::nanos now) noexcept {
  constexpr os::nanos first_pause = 20 * os::millisecond;
  const survey seen = survey_threads();
  if (std::exchange(activity_, seen.activity) != seen.activity) {
    suspected_ = false;
    pause_ = first_pause;
    next_check_ = now + pause_;
    starved_since_ = now;
  }
  const bool exiting = sched::exiting.load();
  if (seen.goroutine_runs) return exiting && seen.waiting_threads != 0 ? now + first_pause : os::never;
  if (!exiting && std::ranges::any_of(sched::groups(), &processor_group::has_work)) {
    // Every worker is locked to a goroutine that waits, if there are any workers at all.
    if (is_out_of_threads() && seen.free_workers == 0 && now - starved_since_ > 5 * os::second) {
      report("weft: fatal error: goroutines are runnable, but there is no thread to run them and none can be made");
    }
    return now + os::second;
  }
  const auto may_wake = [&](const processor_group* group) { return can_be_woken(self, *group); };
  if (seen.waiting_threads == 0 || (!exiting && std::ranges::any_of(sched::groups(), may_wake))) return os::never;
  if (now < next_check_) return next_check_;

  // A thread that weft does not know may yet call in. It may also end without a word, so the check repeats, ever
  // more rarely.
  const bool standstill = os::process_thread_count() == seen.known_threads && !is_any_idle_worker_awake();
  if (standstill && suspected_) {
    report(exiting ? "weft: fatal error: a thread waits during exit, when goroutines no longer run - deadlock!"
                   : "weft: fatal error: all goroutines are asleep - deadlock!");
  }
  suspected_ = standstill;
  pause_ = standstill ? first_pause : std::min(2 * pause_, 30 * os::second);
  return next_check_ = now + pause_;
}

}  // namespace weft::preempt
