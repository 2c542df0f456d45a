// Start, exit and fork.
#include "sched/lifetime.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include <weft/goroutine.hpp>

#include "os/log.hpp"
#include "sched/group.hpp"
#include "sched/procs.hpp"
#include "sched/services.hpp"

namespace weft::sched {
namespace {

constinit std::atomic<bool> started{false};
constinit os::lock starting;
constinit std::atomic<bool> forked{false};
sigset_t starter_mask;
constinit os::debug_settings settings;

// The leak checker looks at threads' stacks, not at parked goroutines'.
void show_stacks_to_leak_checker() {
  for_each_record([](goroutine& record) {
    const g_status status = record.status.load(std::memory_order_relaxed);
    if (status == g_status::idle || status == g_status::dead || record.kind == g_kind::unstarted) return;
    fiber::add_leak_roots(record.context, *record.stack);
  });
}

void begin_exit() noexcept {
  if (forked.load() || !started.load()) return;
  const detail::scope entered{detail::call::stays};
  // From here on the exiting thread is a plain one, even if it was running a goroutine.
  machine& self = machine::of(entered.thread());
  self.current.store(&self.own, std::memory_order_relaxed);
  self.role.store(m_role::plain);
  if (exiting.exchange(true)) return;
  for (machine* m = newest_machine(); m != nullptr; m = m->older_record) m->ask(detail::request::exiting);
  services::wake_monitor_by(0);
  // They may hold locks that exit needs: malloc's, or a stream's.
  for (processor_group* const group : groups()) reassignment{*group}.release_suspended();
}

void finish_exit() noexcept {
  begin_exit();
  const detail::race::hidden hidden;
  if (!forked.load() && fiber::is_sanitized() && !detail::race::enabled) show_stacks_to_leak_checker();
}

// exit() destroys the calling thread's thread_locals first of all.
struct exit_sentinel {
  exit_sentinel() noexcept = default;
  exit_sentinel(const exit_sentinel&) = delete;
  exit_sentinel& operator=(const exit_sentinel&) = delete;
  ~exit_sentinel() {
    if (!armed) return;
    if (detail::thread_state* const thread = detail::this_thread()) destroy_locals(machine::of(*thread).own);
    begin_exit();
  }

  bool armed = false;
};

thread_local exit_sentinel sentinel;

[[gnu::constructor]] void watch_main_thread() noexcept {
  if (gettid() == getpid()) watch_for_exit();
}

void on_fork_in_child() noexcept {
  forked.store(true);
  // The next weft call then asks for a record, and is refused.
  detail::weft_this_thread = nullptr;
}

}  // namespace

void ensure_started() noexcept {
  // Acquire: pairs with the store below.
  if (started.load(std::memory_order_acquire)) return;
  const os::errno_keeper keeper;
  const os::locked guard{starting};
  if (started.load(std::memory_order_relaxed)) return;
  pthread_sigmask(SIG_SETMASK, nullptr, &starter_mask);
  settings = os::read_debug_settings();
  start_processors();
  if (const int error = main_group.poller.open(main_group.procs())) {
    (os::message{} << "cannot open the scheduler's descriptors (epoll, eventfd, timerfd): " << os::error_text(error)
                   << (error == ENOSPC ? "; raise fs.epoll.max_user_watches with sysctl"
                                       : "; leave room for them under `ulimit -n`"))
        .abort();
  }
  services::start();
  services::start_trace();
  // For an exit() on a thread that has no sentinel.
  WEFT_CHECK(std::atexit(finish_exit) == 0, "cannot register an exit handler");
  started.store(true, std::memory_order_release);
}

const os::debug_settings& debug_settings() noexcept { return settings; }

const sigset_t& program_signal_mask() noexcept { return starter_mask; }

void stop_if_exiting() noexcept {
  if (exiting.load()) os::sleep_forever();
}

void watch_for_exit() noexcept { sentinel.armed = true; }
void stop_watching_for_exit() noexcept { sentinel.armed = false; }

void watch_for_fork() noexcept { pthread_atfork(nullptr, nullptr, on_fork_in_child); }

void check_not_forked() noexcept {
  // A child that has not started the runtime has inherited no threads, and may start its own.
  if (!forked.load()) return;
  WEFT_CHECK(!started.load(),
             "called in the child of a fork, which has none of the runtime's threads; the child may only exec or "
             "_exit, or the fork must come before the first goroutine");
  forked.store(false);
}

}  // namespace weft::sched

bool weft::is_exiting() noexcept {
  const detail::race::hidden hidden;
  return sched::exiting.load();
}
