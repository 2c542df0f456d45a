// Making threads, and the life of a worker's.
//
// Invariant: a request is met by workers that are on order or starting. Each leaves those counts before it looks for
// work, so a request that it absorbed is not lost.
#include "preempt/supply.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include <weft/thread.hpp>

#include "os/log.hpp"
#include "preempt/chores.hpp"
#include "preempt/monitor.hpp"
#include "preempt/suspend.hpp"
#include "sched/group.hpp"
#include "sched/lifetime.hpp"
#include "sched/overflow.hpp"
#include "sched/placement.hpp"
#include "sched/services.hpp"
#include "sched/worker.hpp"

namespace weft::preempt {
namespace {

using sched::m_role;
using sched::machine;
using sched::processor_group;

constinit os::bell orders;

struct group_workers {
  std::atomic<std::uint32_t> on_order{0};
  std::atomic<std::uint32_t> starting{0};
  std::atomic<std::uint32_t> alive{0};
};

constinit std::array<group_workers, sched::most_groups> by_group;
constinit std::atomic<unsigned> pending_chores{0};
constinit std::atomic<bool> doing_chores{false};
constinit std::atomic<int> workers{0};
constinit std::atomic<int> most_workers{10'000};
constinit std::atomic<bool> out_of_threads{false};
constinit std::atomic<std::uint64_t> created{0};
constinit std::atomic<std::uint64_t> ended{0};

// One of weft's threads, from its first step to its last.
class thread_life {
 public:
  thread_life(const char* name, m_role role, processor_group& home = sched::main_group) noexcept
      : m_(sched::register_thread(role, home)), placed_(std::in_place, m_) {
    os::name_this_thread(name);
  }
  thread_life(const thread_life&) = delete;
  thread_life& operator=(const thread_life&) = delete;
  ~thread_life() {
    placed_.reset();
    sched::unregister_thread(m_);
    ended.fetch_add(1);
  }

  [[nodiscard]] machine& record() const noexcept { return m_; }

 private:
  machine& m_;
  std::optional<sched::placed_thread> placed_;
};

int start(void* (*body)(void*), void* argument = nullptr) noexcept {
  created.fetch_add(1);
  const int error = os::start_thread(body, argument);
  if (error != 0) created.fetch_sub(1);
  return error;
}

void start_or_die(void* (*body)(void*)) noexcept {
  if (const int error = start(body)) {
    (os::message{} << "cannot start the runtime's first threads: " << os::error_text(error)
                   << "; it needs three, so raise `ulimit -u` or the cgroup's pids.max")
        .abort();
  }
}

void* worker_main(void* home) noexcept {
  const detail::race::hidden hidden;
  processor_group& group = *static_cast<processor_group*>(home);
  const thread_life life{"weft-worker", m_role::worker, group};
  machine& m = life.record();
  const sched::signal_stack signal_stack;
  const suspension_timer timer{m};
  m.urgent.store(true, std::memory_order_relaxed);  // as its maker is
  m.own_stack = fiber::thread_stack::of_this_thread();
  sched::watch_for_exit();
  sigset_t mask = sched::program_signal_mask();
  for (const int needed : {SIGURG, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigdelset(&mask, needed);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);

  by_group[group.index].starting.fetch_sub(1);
  sched::run_worker(m);
  m.own_stack.end();

  sched::stop_watching_for_exit();
  workers.fetch_sub(1);
  // An exclusive group's request for a thread is ignored while this one lives.
  if (by_group[group.index].alive.fetch_sub(1) == 1) sched::recheck(group);
  return nullptr;
}

void* monitor_main(void* /*unused*/) noexcept {
  const detail::race::hidden hidden;
  const thread_life life{"weft-monitor", m_role::helper};
  run_monitor(life.record());
}

void* chores_main(void* /*unused*/) noexcept {
  const detail::race::hidden hidden;
  const thread_life life{"weft-chores", m_role::helper};
  do_chores(pending_chores.exchange(0));
  doing_chores.store(false);
  orders.ring();
  return nullptr;
}

void* helper_main(void* given) noexcept {
  const detail::race::hidden hidden;
  const helper_job& job = *static_cast<const helper_job*>(given);
  const thread_life life{job.thread_name, m_role::helper};
  sched::move_to_shared_cpus();
  job.run(life.record());
  return nullptr;
}

// False if it cannot be had now.
bool start_worker(processor_group& group) noexcept {
  static constinit bool warned = false;
  const bool at_limit = workers.load() >= most_workers.load();
  int error = 0;
  if (!at_limit) {
    workers.fetch_add(1);
    by_group[group.index].alive.fetch_add(1);
    error = start(worker_main, &group);
    if (error == 0) return true;
    by_group[group.index].alive.fetch_sub(1);
    workers.fetch_sub(1);
  }
  if (std::exchange(warned, true)) return false;
  os::message text;
  text << "cannot add a thread to the " << workers.load() << " that run goroutines: ";
  if (at_limit) {
    text << "that is the limit, which weft::set_max_threads raises";
  } else {
    text << os::error_text(error) << "; raise `ulimit -u` (RLIMIT_NPROC) or the cgroup's pids.max";
  }
  (text << ". Goroutines will wait for a free thread").print();
  return false;
}

// Starts one worker that is on order. False if there is none.
bool fill_order(processor_group& group) noexcept {
  group_workers& own = by_group[group.index];
  if (own.on_order.load() == 0 || sched::exiting.load()) return false;
  if (group.kind == sched::group_kind::exclusive && own.alive.load() != 0) {
    own.on_order.store(0);
    // That thread may have ended, and asked for a successor, just before the order was dropped.
    if (own.alive.load() == 0) sched::recheck(group);
    return true;
  }
  own.starting.fetch_add(1);
  own.on_order.fetch_sub(1);
  out_of_threads.store(!start_worker(group));
  if (!out_of_threads.load()) return true;
  // The orders lapse after a pause. If a thread is still needed, the recheck asks again.
  os::sleep(10 * os::millisecond);
  own.on_order.store(0);
  own.starting.fetch_sub(1);
  sched::recheck(group);
  sched::services::wake_monitor_by(0);
  return true;
}

void* supply_main(void* /*unused*/) noexcept {
  const detail::race::hidden hidden;
  const thread_life life{"weft-threads", m_role::helper};
  sched::move_to_shared_cpus();
  os::set_urgent(0, true);
  fill_order(sched::main_group);  // the program waits for this one
  start_or_die(monitor_main);
  for (;; orders.wait()) {
    sched::services::write_crash_report_if_due();
    // The groups take turns.
    while (std::ranges::count_if(sched::groups(), [](processor_group* group) { return fill_order(*group); }) != 0) {
    }
    if (pending_chores.load() != 0 && !doing_chores.exchange(true) && start(chores_main) != 0)
      doing_chores.store(false);
  }
}

}  // namespace

void start_supply() { start_or_die(supply_main); }

void order_first_spares() noexcept {
  const int wanted = std::min({static_cast<int>(sched::main_group.procs()) + 1, 3, most_workers.load()});
  const int lacking = wanted - workers.load();
  if (lacking > 0) sched::services::request_workers(sched::main_group, static_cast<std::uint32_t>(lacking));
}

int start_helper(helper_job& job) noexcept { return start(helper_main, &job); }

void request_chores(unsigned chores) noexcept {
  pending_chores.fetch_or(chores);
  orders.ring();
}

void wake_supply() noexcept { orders.ring(); }

bool is_out_of_threads() noexcept { return out_of_threads.load(); }
std::uint64_t threads_created() noexcept { return created.load(); }

std::uint64_t thread_count() noexcept {
  const std::uint64_t gone = ended.load();
  return created.load() - gone;
}

}  // namespace weft::preempt

namespace weft {

void sched::services::start() {
  watch_for_overflow();
  start_diagnostics();
  preempt::prepare_suspension();
  request_workers(main_group, 1);
  preempt::start_supply();
}

void sched::services::request_workers(processor_group& group, std::uint32_t count) noexcept {
  preempt::group_workers& own = preempt::by_group[group.index];
  if (group.kind == group_kind::exclusive && own.alive.load() != 0) return;
  for (std::uint32_t ordered = own.on_order.load();;) {
    const std::uint32_t starting = own.starting.load();
    if (ordered + starting >= count) return;
    if (own.on_order.compare_exchange_weak(ordered, count - starting)) return preempt::orders.ring();
  }
}

int set_max_threads(int count) noexcept {
  const detail::race::hidden hidden;
  return count > 0 ? preempt::most_workers.exchange(count) : preempt::most_workers.load();
}

}  // namespace weft
