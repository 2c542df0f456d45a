// A wait with several ways to end: select, and every wait with a context or a time limit.
//
// It holds one object's lock at a time. It tries the cases in random order; if none can proceed it queues on each,
// and starts again if one has become ready meanwhile. A waker that wins the claim completes its case.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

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
  // With wants_notice: the wait is queued on its cases, and will not start again.
  virtual void before_parking() noexcept {}

  biased_lock* lock = nullptr;
  wait_queue* queue = nullptr;
  nanos time = never;
  bool time_is_relative = false;  // `time` counts from the start of the wait
  bool at_front = false;          // queue ahead of the other waiters
  bool wants_notice = false;
  bool is_fallback = false;  // chosen when no other case is ready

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
  WEFT_INLINE selection(std::span<wait_case*> cases, wait_reason reason) noexcept : cases_(cases), reason_(reason) {
    for (wait_case* const each : cases) {
      if (each->is_fallback) fallback_ = each;
    }
  }

  // Returns the case that happened. Every other one has been withdrawn.
  WEFT_INLINE wait_case& run(scope& entered) noexcept {
    const switch_plan plan = begin(entered.thread());
    if (chosen_ != nullptr) return *chosen_;
    entered.switch_away(plan);
    return finish(entered.thread());
  }

 private:
  // Sets chosen_, or queues on every case and plans the switch away.
  [[nodiscard]] switch_plan begin(thread_state& thread) noexcept;
  [[nodiscard]] wait_case& finish(thread_state& thread) noexcept;

  [[nodiscard]] wait_case* poll(thread_state& thread, std::uint32_t* versions) noexcept;
  [[nodiscard]] wait_case& poll_or(thread_state& thread, wait_case& fallback) noexcept;
  [[nodiscard]] bool enqueue(thread_state& thread) noexcept;
  [[nodiscard]] switch_plan park_until(thread_state& thread, nanos deadline) noexcept;
  void withdraw(thread_state& thread) noexcept;
  [[nodiscard]] nanos earliest_deadline(nanos& start) noexcept;

  std::span<wait_case*> cases_;
  wait_reason reason_;
  bool timer_armed_ = false;
  std::size_t queued_ = 0;
  wait_case* fallback_ = nullptr;
  wait_case* chosen_ = nullptr;
  wait_case* earliest_ = nullptr;
  wait_claim claim_;
  timer_space timer_;
};

// A case that is only a time.
class time_case : public wait_case {
 public:
  time_case(nanos when, bool relative) noexcept {
    time = when < far_off ? when : far_off;
    time_is_relative = relative;
  }
};

}  // namespace weft::detail
