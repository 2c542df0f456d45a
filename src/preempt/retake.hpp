// The monitor's round: it ends slices, and takes Ps from threads that block or compute while others wait.
#pragma once

#include <concepts>
#include <cstdint>

#include "os/clock.hpp"
#include "sched/group.hpp"

namespace weft::preempt {

class retaker {
 public:
  explicit retaker(sched::machine& self) noexcept : self_(self) {}

  struct outcome {
    bool retook = false;            // from a blocked thread, just now: more are likely to block soon
    bool calm = true;               // every goroutine has lately called the scheduler by itself
    os::nanos wake_by = os::never;  // a timer that only the monitor can fire
  };

  [[nodiscard]] outcome round(os::nanos now) noexcept;

 private:
  void inspect(sched::processor& p, sched::machine& m) noexcept;
  [[nodiscard]] bool retake_if_blocked(sched::processor& p, sched::machine& m, os::nanos cpu) noexcept;
  void end_slice(sched::processor& p, sched::machine& m, os::nanos cpu, bool makes_calls) noexcept;
  void fire_neglected_timers(sched::processor& p) noexcept;
  void lend_for_prompt_work(bool waited_a_round) noexcept;
  [[nodiscard]] bool is_inattentive(const sched::machine& m) const noexcept;
  [[nodiscard]] sched::machine* likely_lock_holder() noexcept;

  // Calls `dispose(moves)` if `m`, which is frozen, still has `p`; then thaws it. True if that took the P.
  template <std::predicate<sched::reassignment&> Dispose>
  bool take(sched::processor& p, sched::machine& m, Dispose dispose) noexcept;

  sched::machine& self_;
  os::nanos now_ = 0;
  outcome outcome_;
  bool signals_work_ = false;
  os::nanos last_block_ = 0;
  std::uint32_t blocks_in_a_row_ = 0;
  std::uint32_t resumes_left_ = 1;
  std::uint32_t resumes_granted_ = 1;
};

}  // namespace weft::preempt
