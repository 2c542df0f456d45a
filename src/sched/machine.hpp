// M: the record of a thread that has called weft. Workers run goroutines; the others are plain threads.
//
// Only its own thread writes a record, but where a field says otherwise. Records are reused and never freed, so a
// stale pointer to one is safe to read, and its counters add up over all the threads that have had it.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <concepts>
#include <cstdint>
#include <ctime>

#include <weft/detail/scope.hpp>

#include "fiber/context.hpp"
#include "os/futex.hpp"
#include "os/random.hpp"
#include "os/thread.hpp"
#include "sched/goroutine.hpp"
#include "sched/priority_turns.hpp"

namespace weft::sched {

struct processor;
struct processor_group;
struct machine;

extern constinit processor_group main_group;

// A count with one writer at a time and any readers. Release and acquire let a reader order two counters.
class counter {
 public:
  void add(std::uint64_t amount = 1) noexcept {
    value_.store(value_.load(std::memory_order_relaxed) + amount, std::memory_order_release);
  }
  [[nodiscard]] std::uint64_t read() const noexcept { return value_.load(std::memory_order_acquire); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

// What a thread, or a P's threads, have done. The counts wrap: only differences mean something.
struct work_count {
  std::uint32_t calls = 0;
  std::uint32_t friction = 0;
  std::uint64_t switches = 0;

  [[nodiscard]] work_count operator+(const work_count& other) const noexcept {
    return {calls + other.calls, friction + other.friction, switches + other.switches};
  }
  [[nodiscard]] work_count operator-(const work_count& other) const noexcept {
    return {calls - other.calls, friction - other.friction, switches - other.switches};
  }
};

enum class m_role : std::uint8_t { unused, plain, worker, helper };

// What a worker that holds no P is doing. It changes under the group's lock.
enum class m_state : std::uint8_t {
  active,     // it has a P, or is between states
  spare,      // on the spare list
  watching,   // in the poller
  blocked,    // its goroutine lost the P while blocked, and goes on without one
  computing,  // its goroutine lost the P while computing, and goes on without one
  suspended,  // on the suspended list, in the signal handler
};

// The monitor's own notes on an M.
struct monitor_notes {
  std::uint64_t slices = 0;
  std::uint64_t switches = 0;
  std::uint32_t calls = 0;
  os::nanos seen_at = 0;
  os::nanos progressed_at = 0;
  os::nanos slice_began = 0;
  os::nanos slice_began_cpu = 0;  // 0 until it is read
  os::nanos sampled_at = 0;
  os::nanos sampled_cpu = 0;
  os::nanos upkeep_asked_at = 0;
};

struct alignas(64) machine : detail::thread_state {
  [[nodiscard]] static machine& of(detail::thread_state& thread) noexcept { return static_cast<machine&>(thread); }

  // A stand-in has no callable, so its storage points to its thread.
  [[nodiscard]] static machine*& of_stand_in(goroutine& stand_in) noexcept {
    return *reinterpret_cast<machine**>(stand_in.storage.data());
  }

  // Acquire: pairs with attach(), which another thread may have called.
  [[nodiscard]] processor* p() const noexcept { return held.load(std::memory_order_acquire); }
  // Relaxed: to other threads it is a hint.
  [[nodiscard]] goroutine& running() const noexcept { return *current.load(std::memory_order_relaxed); }
  [[nodiscard]] bool runs_goroutine() const noexcept { return &running() != &own; }

  // Relaxed: to other threads they are hints.
  [[nodiscard]] work_count work() const noexcept {
    return {calls.load(std::memory_order_relaxed), friction.load(std::memory_order_relaxed), switches.read()};
  }

  // For its own thread: it has left a closed group, and may have the wrong CPUs or priority for its new one.
  [[nodiscard]] bool is_misplaced() const noexcept { return placed_for != nullptr && placed_for != &group(); }

  // Whether its switches go through fiber::jump(), and not inline.
#ifdef WEFT_NATIVE_SWITCH
  [[nodiscard]] bool jumps() const noexcept { return sanitized; }
#else
  [[nodiscard]] static bool jumps() noexcept { return true; }
#endif

  // That of the P which it has, or had last; the main one for threads that are not workers. Relaxed: it changes as
  // `held` does.
  [[nodiscard]] processor_group& group() const noexcept { return *home.load(std::memory_order_relaxed); }

  // Relaxed, both: the group's lock orders the writers, and to other readers they are hints.
  void set_state(m_state next_state) noexcept {
    state.store(next_state, std::memory_order_relaxed);
    report({.kind = event_kind::thread_changed, .m = this});
  }
  void set_spinning(bool spins) noexcept {
    spinning.store(spins, std::memory_order_relaxed);
    report({.kind = event_kind::thread_changed, .m = this});
  }
  [[nodiscard]] bool is_spinning() const noexcept { return spinning.load(std::memory_order_relaxed); }

  // For its own thread: waits for its bell, as os::bell::wait() does.
  bool await_bell(os::nanos deadline = os::never, os::nanos spin = 0) noexcept {
    const detail::sleeping sleeps{*this};
    return bell.wait(deadline, spin);
  }

  // The time, to within a few milliseconds while it has a P. Relaxed: any recent value will do.
  [[nodiscard]] os::nanos recent_time() const noexcept { return last_seen_time.load(std::memory_order_relaxed); }
  void note_time(os::nanos now) noexcept { last_seen_time.store(now, std::memory_order_relaxed); }

  // The caller's own thread counts these, whichever thread they befall.
  void count_handoff(machine& blocked, const processor& lost) noexcept {
    handoffs.add();
    report({.kind = event_kind::handed_off, .m = &blocked, .p = &lost});
  }
  void count_preemption(machine& stopped) noexcept {
    preemptions.add();
    report({.kind = event_kind::preempted, .m = &stopped});
  }

  // Both are sequentially consistent, as the protocols with `frozen` and `exiting` need.
  void ask(std::uint8_t bits) noexcept { requests.fetch_or(bits); }
  void clear(std::uint8_t bits) noexcept { requests.fetch_and(static_cast<std::uint8_t>(~bits)); }
  [[nodiscard]] bool is_asked(std::uint8_t bits) const noexcept { return (requests.load() & bits) != 0; }

  // Ends slice number `slice` at the goroutine's next weft call of any kind, or at the suspension signal.
  void ask_to_give_way(std::uint64_t slice) noexcept {
    slice_to_suspend.store(slice + 1);
    ask(detail::request::give_way | detail::request::slice_over);
  }

  // While the M is in a scope, only itself can take this away. Others set it when it is null, under the group's lock.
  std::atomic<processor*> held{nullptr};
  std::atomic<goroutine*> current{&own};
  fiber::thread_slots slots{};
  counter switches;

  counter slices;
  counter started;
  counter finished;
  std::uint64_t next_id = 0;
  std::uint64_t last_id = 0;
  os::random_source random;
  std::atomic<os::nanos> last_seen_time{0};
  bool sanitized = false;
  std::atomic<bool> spinning{false};  // counted among the group's spinners; its waker sets it
  bool retiring = false;
  std::atomic<lane> children{main_lane};  // where its goroutines' children go; it changes with `home`
  std::atomic<std::uint32_t> thread_locks{0};

  // The thread itself: a plain thread's stand-in for a goroutine, or a worker's scheduling loop.
  goroutine own;
  record_cache records;

  // Left for the scheduling loop by a goroutine that switches to it.
  goroutine* chosen = nullptr;
  fiber::stack* dead_stack = nullptr;
  fiber::context discarded{};  // where an ended goroutine's registers go
  fiber::thread_stack own_stack{};
  os::nanos spin_budget = 0;
  counter steals;
  counter handoffs;
  counter preemptions;
  counter uncounted;  // goroutines that it has activated uncounted, less those that it has then started; it wraps
  counter reports;    // odd while it tells observers of an event
  std::atomic<processor_group*> home{&main_group};

  alignas(64) os::bell bell;
  std::atomic<m_role> role{m_role::unused};
  std::atomic<m_state> state{m_state::active};
  std::atomic<bool> waits_for_good{false};  // a plain thread that has long waited with no time limit
  std::atomic<bool> urgent{false};          // see os::set_urgent; it is for new and borrowing workers
  bool suspended_in_library = false;
  priority suspended_as = priority::normal;
  processor* last_p = nullptr;  // under the group's lock, as are the links
  machine* previous = nullptr;
  machine* next = nullptr;
  machine* older_record = nullptr;

  pid_t thread_id = 0;
  clockid_t cpu_clock{};
  std::atomic<int> cpu_timer{-1};                  // the kernel's id; the monitor makes it
  std::atomic<std::uint64_t> slice_to_suspend{0};  // see ask_to_give_way()
  std::atomic<bool> cpu_timer_armed{false};
  monitor_notes notes;
  fiber::resting_place resting;

  std::atomic<bool> pinned{false};
  os::cpu_mask mask_before_pin;
  const processor_group* placed_for = nullptr;  // see placement.hpp
};

// A list of Ms, under the group's lock.
class machine_list {
 public:
  // Relaxed: outside the lock it is a hint.
  [[nodiscard]] std::uint32_t size() const noexcept { return size_.load(std::memory_order_relaxed); }
  [[nodiscard]] machine* front() const noexcept { return front_; }
  [[nodiscard]] machine* back() const noexcept { return back_; }

  void push_back(machine& added) noexcept {
    added.previous = back_;
    added.next = nullptr;
    (back_ != nullptr ? back_->next : front_) = &added;
    back_ = &added;
    size_.store(size() + 1, std::memory_order_relaxed);
  }

  void remove(machine& leaving) noexcept {
    (leaving.previous != nullptr ? leaving.previous->next : front_) = leaving.next;
    (leaving.next != nullptr ? leaving.next->previous : back_) = leaving.previous;
    size_.store(size() - 1, std::memory_order_relaxed);
  }

 private:
  machine* front_ = nullptr;
  machine* back_ = nullptr;
  std::atomic<std::uint32_t> size_{0};
};

// The Ms whose goroutines are suspended, oldest first, under the group's lock.
class suspended_list {
 public:
  [[nodiscard]] std::uint32_t size() const noexcept { return all_.size(); }
  [[nodiscard]] machine* front() const noexcept { return all_.front(); }

  // Relaxed, here and below: outside the lock it is a hint.
  [[nodiscard]] std::uint32_t count_of(priority level) const noexcept {
    return counts_[level].load(std::memory_order_relaxed);
  }

  [[nodiscard]] machine* oldest_of(priority level) const noexcept {
    machine* each = count_of(level) != 0 ? front() : nullptr;
    while (each != nullptr && each->suspended_as != level) each = each->next;
    return each;
  }

  void push_back(machine& added) noexcept {
    added.suspended_as = added.running().level();
    counts_[added.suspended_as].fetch_add(1, std::memory_order_relaxed);
    all_.push_back(added);
  }

  void remove(machine& leaving) noexcept {
    counts_[leaving.suspended_as].fetch_sub(1, std::memory_order_relaxed);
    all_.remove(leaving);
  }

 private:
  machine_list all_;
  by_priority<std::atomic<std::uint32_t>> counts_;
};

// Gives the calling thread a record, and takes it back. Workers and helpers stay in the runtime in between.
[[nodiscard]] machine& register_thread(m_role role, processor_group& home = main_group) noexcept;
void unregister_thread(machine& m) noexcept;

// Every record there has ever been: follow older_record.
[[nodiscard]] machine* newest_machine() noexcept;
// Where a debugger finds that pointer.
[[nodiscard]] const void* newest_machine_address() noexcept;

// The sum of one counter over all threads.
[[nodiscard]] std::uint64_t total(counter machine::* which) noexcept;

inline void thaw(machine& m) noexcept { m.clear(detail::request::frozen); }

// Stops `m` from entering the runtime, so that the caller may work on its P. False if it is inside now.
// `barrier` makes `m` pass a full fence, as a heavy fence does, or returns false to give up.
template <std::predicate Barrier>
[[nodiscard]] bool freeze(machine& m, Barrier barrier) noexcept {
  if ((m.requests.fetch_or(detail::request::frozen) & detail::request::frozen) != 0) return false;
  // The barrier pairs with the light fence on entry to a scope, and the load with the release on leaving one.
  if (barrier() && !m.in_runtime.load(std::memory_order_acquire)) return true;
  thaw(m);
  return false;
}

[[nodiscard]] inline bool freeze(machine& m) noexcept {
  return freeze(m, [] {
    detail::real_atomics::heavy_fence();
    return true;
  });
}

}  // namespace weft::sched
