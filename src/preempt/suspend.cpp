// The suspension signal and its handler.
//
// The handler acts only when the thread is outside the runtime, so it may take the runtime's locks. It calls nothing
// in libc that takes one.
#include "preempt/suspend.hpp"

#include <link.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "os/log.hpp"
#include "os/signal.hpp"
#include "sched/group.hpp"
#include "sched/lifetime.hpp"
#include "sched/priorities.hpp"
#include "sched/services.hpp"

namespace weft::preempt {
namespace {

using sched::m_state;
using sched::machine;
using sched::processor;
using sched::processor_group;

os::shared_signal urgent;
constinit int cookie = 0;  // its address marks weft's signals

// The program's own code, as against that of shared libraries.
constinit std::uintptr_t program_begin = 0;
constinit std::uintptr_t program_end = 0;

// Each suspended goroutine holds a thread, so past this many a slice's end starts no new goroutine. The bound doubles
// when that has kept queued ones waiting for 100 ms: the suspended ones may be waiting for them.
class soft_bound {
 public:
  // Under the group's lock.
  [[nodiscard]] bool admits_more(const processor_group& group) noexcept {
    if (group.suspended.size() == 0) bound_ = first_bound;
    if (group.suspended.size() >= bound_) {
      const os::nanos now = os::now();
      if (reached_at_ == 0) reached_at_ = now;
      if (now - reached_at_ < 100 * os::millisecond) return false;
      bound_ = 2 * group.suspended.size();
    }
    reached_at_ = 0;
    return true;
  }

 private:
  static constexpr std::uint32_t first_bound = 16;
  std::uint32_t bound_ = first_bound;
  os::nanos reached_at_ = 0;
};

constinit std::array<soft_bound, sched::most_groups> bounds;

// The first object that the loader lists is the program.
int note_program_code(dl_phdr_info* object, std::size_t /*size*/, void* /*unused*/) noexcept {
  for (const ElfW(Phdr) & segment : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    program_begin = object->dlpi_addr + segment.p_vaddr;
    program_end = program_begin + segment.p_memsz;
  }
  return 1;
}

bool is_in_library(std::uintptr_t address) noexcept { return address < program_begin || address >= program_end; }

void begin_slice(machine& m) noexcept {
  m.slices.add();
  m.clear(detail::request::slice_over | detail::request::give_way);
}

// False if nobody can use the P now, so the M keeps it.
bool give_way(machine& m, sched::reassignment& moves) noexcept {
  processor& p = *m.p();
  processor_group& group = *p.home;
  if (p.index >= group.procs() || p.lender.load(std::memory_order_relaxed) != nullptr) {
    moves.pass_on(moves.evict(m, m_state::suspended));
    return !moves.take_idle(m);
  }
  machine* const oldest = group.suspended.oldest_of(p.favoured);
  const bool queued = sched::has_queued(p, p.favoured);
  if (oldest == nullptr && !queued) {
    begin_slice(m);
    return false;
  }
  static_cast<void>(moves.evict(m, m_state::suspended));
  if (oldest == nullptr) p.turn_began = 0;
  const bool outranks = p.favoured < m.running().level();
  if (p.turn_began == 0 && queued && (outranks || bounds[group.index].admits_more(group)) && moves.give_to_worker(p)) {
    return true;
  }
  if (oldest != nullptr) {
    moves.resume(p, *oldest);
    return true;
  }
  moves.give(p, m);
  return false;
}

// False if the M goes on at once.
bool join_suspended(machine& m, bool in_library) noexcept {
  processor_group& group = m.group();
  const bool slice_over = m.slice_to_suspend.load() == m.slices.read() + 1;
  if (processor* const p = m.p(); p != nullptr && slice_over && group.has_priorities()) {
    sched::choose_class(m, *p, m.running().level(), os::now());
    p->picks_to_upkeep = 0;
  }
  sched::reassignment moves{group};
  if (sched::exiting.load()) return false;
  if (m.p() == nullptr && group.is_closed()) {
    m.last_p = nullptr;
    sched::main_group.take_in(m);
    catch_after(m, os::microsecond, can_suspend());
    return false;
  }
  if (m.p() == nullptr ? moves.reclaim(m) : !slice_over || !give_way(m, moves)) return false;
  m.set_state(m_state::suspended);
  m.suspended_in_library = in_library;
  group.suspended.push_back(m);
  return true;
}

void suspend(machine& m, bool in_library) noexcept {
  if (m.p() != nullptr && !m.group().is_preempted()) return;
  if (!join_suspended(m, in_library)) return;
  m.count_preemption(m);
  // A spinner holds a P that this thread could use.
  sched::announce_work(m.group());
  // Acquire would not do for the state: p() is what publishes the P.
  while (m.p() == nullptr && m.state.load(std::memory_order_relaxed) != m_state::computing) m.await_bell();
  begin_slice(m);
  if (m.p() == nullptr && !sched::exiting.load()) catch_after(m, os::millisecond, can_suspend());
}

void on_signal(int /*number*/, siginfo_t* info, void* context) noexcept {
  if (sched::services::take_sample(*info, context)) return;
  if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &cookie) return urgent.pass_on(info, context);
  detail::thread_state* const thread = detail::this_thread();
  if (thread == nullptr) return;
  const os::errno_keeper keeper;
  machine& m = machine::of(*thread);
  if (m.in_runtime.load(std::memory_order_relaxed)) {
    // A goroutine with no P must be caught at some point; the monitor asks again for one that has its P.
    m.cpu_timer_armed.store(false);
    if (m.p() == nullptr && m.runs_goroutine()) signal_after(m, os::microsecond);
    return;
  }
  const fiber::position interrupted = fiber::position::interrupted(context);
  const fiber::resting_place::mark resting{m.resting, interrupted};
  m.clear(detail::request::give_way);  // or the scope would do it, without knowing where the thread was
  const detail::scope entered{detail::call::stays};
  m.cpu_timer_armed.store(false);
  if (m.runs_goroutine()) suspend(m, is_in_library(interrupted.pc));
}

}  // namespace

// CONFIG_POSIX_CPU_TIMERS_TASK_WORK cannot be switched off where the architecture has it.
bool kernel_defers_timer_signals() noexcept {
#if defined(__x86_64__)
  constexpr const char* first_release = "5.10";
#else
  constexpr const char* first_release = "5.16";
#endif
  utsname system{};
  return uname(&system) == 0 && strverscmp(system.release, first_release) >= 0;
}

void prepare_suspension() noexcept {
  // ThreadSanitizer holds signals back until the thread next calls it.
  if (detail::race::enabled || !kernel_defers_timer_signals()) return;
  dl_iterate_phdr(note_program_code, nullptr);
  urgent.install(SIGURG, on_signal);
}

bool can_suspend() noexcept { return urgent.is_installed(); }

void signal_after(machine& m, os::nanos cpu_time) noexcept {
  if (!m.cpu_timer_armed.exchange(true)) os::set_timer(m.cpu_timer.load(), cpu_time);
}

void catch_after(machine& m, os::nanos cpu_time, bool signals_work) noexcept {
  if (signals_work) return signal_after(m, cpu_time);
  m.ask(detail::request::give_way);
}

void cancel_signals() noexcept {
  for (machine* m = sched::newest_machine(); m != nullptr; m = m->older_record) {
    if (m->cpu_timer_armed.exchange(false)) os::set_timer(m->cpu_timer.load(), 0);
  }
}

// If it fails the id is invalid, and the monitor takes the P by force.
suspension_timer::suspension_timer(machine& m) noexcept : m_(m) {
  m.cpu_timer.store(os::make_timer(CLOCK_THREAD_CPUTIME_ID, m.thread_id, SIGURG, &cookie));
  m.cpu_timer_armed.store(false);
}

suspension_timer::~suspension_timer() { os::delete_timer(m_.cpu_timer.exchange(-1)); }

}  // namespace weft::preempt

void weft::sched::services::suspend_caller(machine& m) noexcept {
  const os::errno_keeper keeper;
  const fiber::resting_place::mark resting{m.resting, fiber::position::here()};
  preempt::suspend(m, false);
}
