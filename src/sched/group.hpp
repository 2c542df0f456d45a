// A group of processors, with the queues, idle lists and poller that they share. There is one.
//
// `lock` guards which M has which P: the idle, spare and suspended lists, the watcher, and each P's and M's state.
// Lock order: a timer wheel; an object's lock; this lock; then the leaves (global queues, pools, backlogs).
//
// No wake-up is lost. Whoever adds work publishes it, fences, and wakes a spinner if a P is idle and nobody spins.
// Whoever idles a P or stops spinning does that first, fences, and then looks at every queue again (recheck).
// Two things are left to the P's own M, with the monitor as a backstop: run_next, and adding to a queue that is not
// empty.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "os/futex.hpp"
#include "poll/poller.hpp"
#include "sched/global_queue.hpp"
#include "sched/machine.hpp"
#include "sched/processor.hpp"

namespace weft::sched {

inline constexpr std::uint32_t most_procs = 1024;

struct processor_group {
  // Relaxed, all four: hints, or ordered by the lock or by the caller's fence.
  [[nodiscard]] std::uint32_t procs() const noexcept { return proc_count.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint32_t idle() const noexcept { return idle_count.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint32_t spinners() const noexcept { return spinning.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_watched() const noexcept { return watcher.load(std::memory_order_relaxed) != nullptr; }

  // Every P there has ever been, dead ones too. Acquire: pairs with the store that adds one.
  [[nodiscard]] std::span<processor* const> processors() const noexcept {
    return {all.data(), made.load(std::memory_order_acquire)};
  }

  [[nodiscard]] bool has_global_work() const noexcept { return !queue.empty() || !prompt.empty(); }
  // Whether any queue holds something, run_next apart.
  [[nodiscard]] bool has_work() const noexcept;
  [[nodiscard]] os::nanos next_timer() const noexcept;

  std::atomic<std::uint32_t> proc_count{0};
  std::atomic<std::uint32_t> made{0};
  std::atomic<std::uint32_t> trims{0};  // each P empties its caches when this changes
  std::atomic<bool> exiting{false};
  std::array<processor*, most_procs> all{};

  alignas(64) std::atomic<std::uint32_t> spinning{0};
  std::atomic<std::uint32_t> idle_count{0};
  std::atomic<machine*> watcher{nullptr};  // the idle M that sleeps in the poller
  std::atomic<machine*> napper{nullptr};   // a spinner that sleeps between looks at a busy P
  machine_list suspended;                  // oldest first

  alignas(64) os::lock lock;
  std::uint32_t running_count = 0;
  bool monitor_asleep = false;
  machine_list spare;  // the newest is used first, so that the oldest can retire
  std::array<processor*, most_procs> idle_list{};

  global_queue queue;
  global_queue prompt;  // woken by a timer or a descriptor, by a thread with no P

  alignas(64) std::atomic<os::nanos> last_poll{0};
  std::atomic<bool> polls_lag{false};  // goroutines have lately run for long between two polls
  poll::poller poller;
};

extern constinit processor_group group;

// Holds the group's lock, and moves Ps between Ms. It wakes an M that was given a P only after unlocking.
class reassignment {
 public:
  reassignment() noexcept { group.lock.acquire(); }
  reassignment(const reassignment&) = delete;
  reassignment& operator=(const reassignment&) = delete;
  ~reassignment();

  // Takes its P from an M that is the caller, or is frozen.
  [[nodiscard]] processor& detach(machine& m) noexcept;

  // The same, for an M whose goroutine goes on without it.
  [[nodiscard]] processor& evict(machine& m, m_state why) noexcept;

  // Gives `m` its old P if that is idle, else any idle one. False if there is none.
  [[nodiscard]] bool take_idle(machine& m) noexcept;

  // For an M whose P was taken: true if it has been given that back, or can take an idle one.
  [[nodiscard]] bool reclaim(machine& m) noexcept;

  // Each of these gives away a P that has no M.
  void give(processor& p, machine& receiver) noexcept;
  // False if no thread is free. One is then asked for.
  [[nodiscard]] bool give_to_worker(processor& p) noexcept;
  void resume(processor& p, machine& suspended) noexcept;
  // To whoever needs it most; to the idle list if nobody does.
  void pass_on(processor& p) noexcept;
  void make_idle(processor& p) noexcept;

  // Lets every suspended thread go on without a P.
  void release_suspended() noexcept;

  // Sends a free thread, with an idle P, to look for work. False if either is lacking.
  [[nodiscard]] bool start_spinner() noexcept;

  // Makes the first `procs` Ps live, and the others dead as soon as they stop.
  void resize(std::uint32_t procs) noexcept;

  // Makes the destructor call recheck().
  void recheck_afterwards() noexcept { recheck_ = true; }

 private:
  void attach(machine& m, processor& p) noexcept;
  [[nodiscard]] processor& pop_idle(const processor* preferred) noexcept;
  [[nodiscard]] machine* take_free_worker() noexcept;
  void bury(processor& p) noexcept;
  void wake_later(machine& m) noexcept;

  machine* to_wake_ = nullptr;
  bool interrupt_watcher_ = false;
  bool recheck_ = false;
};

// Starts a spinner if a P is idle and nobody spins.
void wake_spinner() noexcept;

// After work was added to a global queue, or in bulk: also ends a spinner's nap.
void announce_work() noexcept;

// After a P went idle or a spinner stopped: starts a spinner if there is work, or if timers or descriptors
// need a watcher.
void recheck() noexcept;

// Blocks until the M has been given a P. It spins first when that is likely to be soon.
void await_processor(machine& m) noexcept;

}  // namespace weft::sched
