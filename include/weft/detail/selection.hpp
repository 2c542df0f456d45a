// A wait with several ways to end: select, and every wait with a context or a time limit.
//
// It holds one object's lock at a time. It tries the cases that look ready, in random order; if none can proceed it
// queues on each, and starts again if one turns out to be ready. A waker that wins the claim completes its case.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include <weft/clock.hpp>
#include <weft/detail/scope.hpp>
#include <weft/detail/waiter.hpp>

namespace weft::detail {

// One way for a wait to end: an event on an object, a time, or both. A case with neither never happens.
class wait_case : public waiter {
 public:
  // These run under `lock`.
  // Completes the operation if it can proceed, adding to `woken` whoever that releases.
  [[nodiscard]] virtual bool attempt(wake_list& /*woken*/) noexcept { return false; }
  // Whether attempt() would succeed. Changes nothing, and ignores the waiters that share this one's claim.
  [[nodiscard]] virtual bool is_ready() const noexcept { return false; }
  // A number that changes whenever the case may have become ready for a while.
  [[nodiscard]] virtual std::uint32_t version() const noexcept { return 0; }
  // The waiter has withdrawn. True if dispose() must be called once the lock is released.
  [[nodiscard]] virtual bool withdrawn() noexcept { return false; }

  // These run under no lock.
  virtual void dispose() noexcept {}
  // With wants_notice: the case is about to be queued; and the wait is queued on all, and will not start again.
  virtual void before_joining() noexcept {}
  virtual void before_parking() noexcept {}

  [[nodiscard]] bool is_due() const noexcept {
    return time != never && (time_is_relative ? time == 0 : has_passed(time));
  }

  // Whether it is ready for good. It needs no lock.
  [[nodiscard]] WEFT_INLINE bool has_happened() const noexcept { return (stays_ready && is_ready()) || is_due(); }

  biased_lock* lock = nullptr;
  wait_queue* queue = nullptr;
  nanos time = never;
  bool time_is_relative = false;  // `time` counts from the start of the wait
  bool at_front = false;          // queue ahead of the other waiters
  bool wants_notice = false;
  bool is_fallback = false;  // chosen when no other case is ready
  bool looks_ready = true;   // a hint, which a case's look() takes inside the scope and without the lock
  bool stays_ready = false;  // once it is ready it is so for good, and is_ready() needs no lock

 protected:
  wait_case() noexcept : waiter{} {}
  wait_case(const wait_case&) noexcept = default;
  wait_case& operator=(const wait_case&) noexcept = default;
  ~wait_case() = default;
};

// Timers are private to the runtime; a selection only lends its one the space.
struct alignas(void*) timer_space {
  std::byte bytes[64];
};

class selection {
 public:
  // Reorders `cases`.
  WEFT_INLINE selection(std::span<wait_case*> cases, wait_reason reason) noexcept : cases_(cases), reason_(reason) {}

  // Returns the case that happened. Every other one has been withdrawn.
  WEFT_INLINE wait_case& run(scope& entered) noexcept {
    if (wait_case* const ready = poll(entered.thread(), gather_hopeful())) return *ready;
    const switch_plan plan = begin(entered.thread());
    if (chosen_ != nullptr) return *chosen_;
    entered.switch_away(plan);
    return finish(entered.thread());
  }

 private:
  // Moves the cases that look ready to the front, and returns how many they are.
  [[nodiscard]] WEFT_INLINE std::size_t gather_hopeful() noexcept {
    std::size_t count = 0;
    for (wait_case*& each : cases_) {
      if (each->looks_ready) std::swap(each, cases_[count++]);
    }
    return count;
  }

  // Sets chosen_, or queues on every case and plans the switch away.
  [[nodiscard]] switch_plan begin(thread_state& thread) noexcept;
  [[nodiscard]] wait_case& finish(thread_state& thread) noexcept;

  // Completes one of the first `count` cases, if any can proceed.
  [[nodiscard]] wait_case* poll(thread_state& thread, std::size_t count) noexcept;
  [[nodiscard]] bool none_is_ready(thread_state& thread) noexcept;
  [[nodiscard]] wait_case& poll_or(thread_state& thread, wait_case& fallback) noexcept;
  [[nodiscard]] bool enqueue(thread_state& thread) noexcept;
  [[nodiscard]] switch_plan park_until(thread_state& thread, nanos deadline) noexcept;
  void withdraw(thread_state& thread) noexcept;
  [[nodiscard]] nanos earliest_deadline(nanos& start) noexcept;

  std::span<wait_case*> cases_;
  wait_reason reason_;
  bool timer_armed_ = false;
  std::size_t queued_ = 0;
  wait_case* chosen_ = nullptr;
  wait_case* earliest_ = nullptr;
  wait_claim claim_;
  timer_space timer_;
};

// A wait that only its one case can end needs no claim: this completes the case, or queues it and plans the switch.
[[nodiscard]] switch_plan attempt_or_park(thread_state& thread, wait_case& only, wait_reason reason) noexcept;

// A case that is only a time.
class time_case : public wait_case {
 public:
  time_case(nanos when, bool relative) noexcept {
    time = when < far_off ? when : far_off;
    time_is_relative = relative;
  }

  void look() noexcept { looks_ready = is_due(); }
};

}  // namespace weft::detail
