// A group of processors, with the threads, queues, idle lists and poller that they share. Groups share nothing with one
// another: a goroutine gets to another group only through dispatch(). Their records are never freed.
//
// `lock` guards which M has which P: the idle, spare and suspended lists, the watcher, and each P's and M's state.
// Lock order: a timer wheel; an object's lock; this lock, of one group; then the leaves (global queues, pools,
// backlogs).
//
// No wake-up is lost. Whoever adds work publishes it, fences, and wakes a spinner if a P is idle and nobody spins.
// Whoever idles a P or stops spinning does that first, fences, and then looks at every queue again (recheck).
// Three things are left to the running Ps, with the monitor as a backstop: run_next, adding to a queue that is not
// empty, and all work while the group's width allows no more Ps.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

#include "os/futex.hpp"
#include "os/topology.hpp"
#include "poll/poller.hpp"
#include "sched/global_queue.hpp"
#include "sched/machine.hpp"
#include "sched/processor.hpp"

namespace weft::sched {

inline constexpr std::uint32_t most_procs = 1024;

enum class group_kind : std::uint8_t {
  main,
  dedicated,   // its Ps are taken from the main group's
  extra,       // its Ps come on top of max_procs()
  background,  // the same, and its threads have the lowest priority
  exclusive,   // one P from the main group's, one thread and one goroutine, which is never preempted
  simulated,   // a test's; see simulation.hpp
};

[[nodiscard]] constexpr bool has_extra_procs(group_kind kind) noexcept {
  return kind == group_kind::extra || kind == group_kind::background;
}

struct processor_group {
  // Relaxed, all of these: hints, or ordered by the lock or by the caller's fence.
  [[nodiscard]] std::uint32_t procs() const noexcept { return proc_count.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint32_t idle() const noexcept { return idle_count.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint32_t spinners() const noexcept { return spinning.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_watched() const noexcept { return watcher.load(std::memory_order_relaxed) != nullptr; }
  [[nodiscard]] bool has_priorities() const noexcept { return ranked.load(std::memory_order_relaxed); }
  void note_priorities() noexcept {
    if (!has_priorities()) ranked.store(true, std::memory_order_relaxed);
  }

  [[nodiscard]] std::string_view title() const noexcept { return kind == group_kind::main ? "main" : name; }

  // What would run in a closed group runs in the main one.
  [[nodiscard]] bool is_closed() const noexcept { return procs() == 0 && kind != group_kind::main && !is_simulated(); }
  [[nodiscard]] bool is_simulated() const noexcept { return kind == group_kind::simulated; }
  [[nodiscard]] bool is_preempted() const noexcept { return kind != group_kind::exclusive && !is_simulated(); }

  // Positive if it may start more Ps; see `width`.
  [[nodiscard]] std::int64_t room() const noexcept {
    return std::int64_t{width.load(std::memory_order_relaxed)} - procs() + idle();
  }
  [[nodiscard]] bool is_narrowed() const noexcept { return width.load(std::memory_order_relaxed) < procs(); }
  [[nodiscard]] bool is_too_wide() const noexcept { return room() < 0; }
  [[nodiscard]] bool can_start_processor() const noexcept { return idle() != 0 && room() > 0; }
  [[nodiscard]] bool has_free_processor() const noexcept { return can_start_processor() || spinners() != 0; }

  // Every P that it has ever had, dead ones too. Acquire: pairs with the store that adds one.
  [[nodiscard]] std::span<processor* const> processors() const noexcept {
    return {all.data(), made.load(std::memory_order_acquire)};
  }

  [[nodiscard]] global_queue& queue() noexcept { return queues[priority::normal]; }
  [[nodiscard]] bool has_global_work() const noexcept {
    return !queues[priority::normal].empty() || !prompt.empty() || !queues[priority::urgent].empty() ||
           !queues[priority::batch].empty();
  }
  [[nodiscard]] std::size_t global_size() const noexcept;
  // Whether any queue holds something, run_next apart.
  [[nodiscard]] bool has_work() const noexcept;
  // When another thread should see to the timers of one P, and of any.
  [[nodiscard]] os::nanos next_timer(const processor& keeper) const noexcept;
  [[nodiscard]] os::nanos next_timer() const noexcept;

  // Makes it the group of an M that has no P.
  void take_in(machine& m) noexcept;

  // These three never change once it is listed.
  std::uint32_t index = 0;
  group_kind kind = group_kind::main;
  std::string_view name;

  std::atomic<bool> ranked{false};  // it has had a goroutine that is not normal
  std::atomic<std::uint32_t> proc_count{0};
  // The monitor lowers this while fewer Ps get more done. Those beyond it run only what a timer or a descriptor woke.
  std::atomic<std::uint32_t> width{UINT32_MAX};
  std::atomic<std::uint32_t> made{0};
  std::atomic<std::uint32_t> trims{0};  // each P empties its caches when this changes
  std::array<processor*, most_procs> all{};
  std::array<std::atomic<os::cpu_place>, most_procs> places{};  // where each last ran; a hint

  alignas(64) std::atomic<std::uint32_t> spinning{0};
  std::atomic<std::uint32_t> idle_count{0};
  std::atomic<machine*> watcher{nullptr};  // the idle M that sleeps in the poller
  std::atomic<machine*> napper{nullptr};   // a spinner that sleeps between looks at a busy P
  suspended_list suspended;

  alignas(64) os::lock lock;
  std::uint32_t running_count = 0;
  bool monitor_asleep = false;
  machine_list spare;  // the newest is used first, so that the oldest can retire
  std::array<processor*, most_procs> idle_list{};

  by_priority<global_queue> queues;
  global_queue prompt;  // normal ones that a timer or a descriptor woke, and that no P's prompt ring took

  alignas(64) std::atomic<os::nanos> last_poll{0};
  std::atomic<bool> polls_lag{false};        // goroutines have lately run for long between two polls
  std::atomic<bool> hurried{false};          // urgent work has lately found no free P, and the monitor knows
  std::atomic<bool> backlog_offered{false};  // see resting.hpp
  poll::poller poller;
  os::cpu_mask cpus;  // see placement.hpp
};

// Every group there has ever been, closed ones too, by index. The main one is first.
[[nodiscard]] std::span<processor_group* const> groups() noexcept;

// Gives a new group its index, and lists it. One thread at a time, and only below most_groups.
void list_group(processor_group& made) noexcept;

// Holds the group's lock, and moves Ps between Ms. It wakes an M that was given a P only after unlocking.
class reassignment {
 public:
  explicit reassignment(processor_group& group) noexcept : group_(group) { group.lock.acquire(); }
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
  void stop(processor& p, p_status next) noexcept;
  void bury(processor& p) noexcept;
  void wake_later(machine& m) noexcept;

  processor_group& group_;
  machine* to_wake_ = nullptr;
  bool interrupt_watcher_ = false;
  bool recheck_ = false;
};

// Starts a spinner if a P is idle and nobody spins.
void wake_spinner(processor_group& group) noexcept;

// After work was added to a global queue, or in bulk: also ends a spinner's nap.
void announce_work(processor_group& group) noexcept;

// After a P went idle or a spinner stopped: starts a spinner if there is work, or if timers or descriptors
// need a watcher. What is queued in a closed group goes to the main one.
void recheck(processor_group& group) noexcept;

// Blocks until the M has been given a P. It spins first when that is likely to be soon.
void await_processor(machine& m) noexcept;

}  // namespace weft::sched
