// P: the right to run goroutines, with its queues and caches.
//
// A P belongs to the M that holds it, to a thread that has frozen that M, or, while it is idle or retired, to the
// holder of the group's lock. Others only steal from its queues, lock its timers, and read its atomics as hints.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include <weft/detail/atomics.hpp>

#include "fiber/stack.hpp"
#include "sched/backlog.hpp"
#include "sched/double_buffer.hpp"
#include "sched/goroutine.hpp"
#include "sched/machine.hpp"
#include "sched/priority_turns.hpp"
#include "sched/run_ring.hpp"
#include "sched/timers.hpp"

namespace weft::sched {

using run_ring = basic_run_ring<detail::real_atomics, goroutine, 256>;
using run_batch = std::array<goroutine*, run_ring::capacity / 2>;

// Go's numbers. A P is `dead` while it is beyond its group's number; its timers still fire.
enum class p_status : std::uint8_t { idle = 0, running = 1, dead = 4 };

// How many wake-ups a P shares with other Ps once sharing has paid.
inline constexpr std::uint8_t full_sharing_credit = 8;

// A ring this long is worth stealing from, whatever its goroutines do.
inline constexpr std::uint32_t long_queue = 16;

// Below this much work for each weft call, a goroutine gains less from a second core than its data costs to move.
inline constexpr os::nanos chatty_call = 150;

inline constexpr os::nanos time_slice = 10 * os::millisecond;

// A P's account, as of when it last changed hands. What its owner has done since comes on top.
struct tenure {
  // For how long it has had an M, and all that its Ms have done on it.
  [[nodiscard]] os::nanos busy_time(os::nanos now) const noexcept { return busy_offset + (owner != nullptr ? now : 0); }
  [[nodiscard]] work_count work() const noexcept {
    return owner != nullptr ? work_offset + owner->work() : work_offset;
  }

  // The account once `next`, which may be null, has taken the P over.
  [[nodiscard]] tenure passed_to(const machine* next, os::nanos now) const noexcept {
    if (next == nullptr) return {nullptr, busy_time(now), work()};
    return {next, busy_time(now) - now, work() - next->work()};
  }

  const machine* owner;  // null unless it is running
  os::nanos busy_offset;
  work_count work_offset;
};

struct usage {
  const machine* owner;
  os::nanos busy_time;
  work_count work;
};

struct processor {
  // Whether another P could take something from it.
  [[nodiscard]] bool has_queued_work() const noexcept {
    return ring.size() != 0 || prompt.size() != 0 || !unstarted.empty();
  }
  [[nodiscard]] bool has_work() const noexcept { return peek_next() != nullptr || has_queued_work(); }

  [[nodiscard]] std::size_t queued() const noexcept {
    return ring.size() + prompt.size() + unstarted.size() + (peek_next() != nullptr ? 1 : 0);
  }

  // Relaxed: only the P's owner writes run_next; to others it is a hint.
  [[nodiscard]] goroutine* peek_next() const noexcept { return run_next.load(std::memory_order_relaxed); }
  void set_next(goroutine* next) noexcept { run_next.store(next, std::memory_order_relaxed); }
  [[nodiscard]] goroutine* take_next() noexcept {
    goroutine* const next = peek_next();
    set_next(nullptr);
    return next;
  }

  // For any thread. Even a torn account has a pointer that is safe to follow: threads' records are never freed.
  [[nodiscard]] usage usage_so_far() const noexcept {
    return account.read([](const tenure& last) { return usage{last.owner, last.busy_time(os::now()), last.work()}; });
  }

  // The goroutine that was woken last, or else started last. It runs next, in the current slice.
  std::atomic<goroutine*> run_next{nullptr};
  std::int32_t picks_to_upkeep = 0;
  bool has_prompt = false;  // `prompt` may hold something
  bool prompt_went_last = false;
  // While it lasts, a woken goroutine goes where a thief can get it at once, not into run_next.
  std::atomic<std::uint8_t> sharing_credit{full_sharing_credit};
  lane own_lane = main_lane;  // of the goroutines that its queues hold
  processor_group* home = nullptr;
  std::uint32_t tick = 0;                // picks from the queues
  priority favoured = priority::normal;  // the class that it serves until its next upkeep
  std::int32_t upkeep_stride = 1;
  std::uint32_t trims = 0;
  std::uint32_t index = 0;   // in its group
  std::uint32_t number = 0;  // among the Ps of all groups
  std::uint32_t tick_at_backlog_turn = 0;
  os::nanos last_backlog_turn = 0;
  // Suspended and queued goroutines take turns of a slice each. This is when the queues' turn began, or 0 if their
  // turn is next.
  os::nanos turn_began = 0;
  std::uint32_t calls_at_upkeep = 0;
  std::uint32_t backlogged_since_upkeep = 0;
  std::uint32_t last_drawn_on = 0;  // the index of a resting P
  // Its goroutines call weft so often that moving one to another core would cost more than it gains.
  std::atomic<bool> chatty{false};
  std::atomic<os::nanos> last_upkeep{0};
  priority_turns turns;
  counter steals;  // by this P
  counter spun;    // nanoseconds of looking for something to steal

  // These change under the group's lock.
  alignas(64) std::atomic<machine*> owner{nullptr};
  std::atomic<machine*> lender{nullptr};  // a computing M that gets this P back when the prompt work is done
  std::atomic<p_status> status{p_status::dead};
  counter handoffs;
  double_buffer<detail::real_atomics, tenure> account;

  // The monitor's own.
  alignas(64) std::atomic<bool> resting{false};  // it is one of those that stop while the group is too wide
  work_count sampled_work;
  std::uint64_t sampled_switches = 0;  // since the sample before
  std::uint64_t sampled_spun = 0;
  os::nanos sampled_busy_time = 0;

  alignas(64) run_ring ring;
  // Goroutines that a timer or a descriptor woke. They go before the ring, where they might wait for whole slices.
  alignas(64) run_ring prompt;
  alignas(64) backlog unstarted;
  alignas(64) fiber::stack_cache stacks;
  alignas(64) timer_set timers;
};

}  // namespace weft::sched
