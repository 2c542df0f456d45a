// The monitor's round of one group: it ends slices, and takes Ps from threads that block or compute while others wait.
#pragma once

#include <concepts>
#include <cstdint>

#include "os/clock.hpp"
#include "sched/group.hpp"

namespace weft::preempt {

class retaker {
 public:
  // How long a goroutine gets to answer a request by itself, when it keeps one of a higher class waiting.
  static constexpr os::nanos short_patience = 100 * os::microsecond;

  retaker(sched::machine& self, sched::processor_group& group, const bool& signals_work) noexcept
      : self_(self), group_(group), signals_work_(signals_work) {}

  struct outcome {
    bool retook = false;                // from a blocked thread, just now: more are likely to block soon
    bool calm = true;                   // every goroutine has lately called the scheduler by itself
    os::nanos wake_by = os::never;      // a timer that only the monitor can fire
    sched::machine* busiest = nullptr;  // the M that has called weft most often since the last round
    std::uint32_t its_calls = 0;
    std::uint64_t others_calls = 0;
  };

  // Adds what it finds to `found`.
  void round(os::nanos now, outcome& found) noexcept;

 private:
  void inspect(sched::processor& p, sched::machine& m) noexcept;
  [[nodiscard]] bool retake_if_blocked(sched::processor& p, sched::machine& m, os::nanos cpu) noexcept;
  void end_slice(sched::processor& p, sched::machine& m, os::nanos cpu, bool makes_calls) noexcept;
  void fire_neglected_timers(sched::processor& p) noexcept;
  void lend_for_prompt_work(bool waited_a_round) noexcept;
  void lend_for_urgent_work() noexcept;
  [[nodiscard]] bool lend(sched::processor& p, sched::machine& m) noexcept;
  void ask_for_upkeep(sched::machine& m) const noexcept;
  void wake_by(os::nanos time) noexcept;
  [[nodiscard]] bool is_inattentive(const sched::machine& m) const noexcept;
  [[nodiscard]] sched::machine* likely_lock_holder() noexcept;

  // Calls `dispose(moves)` if `m`, which is frozen, still has `p`; then thaws it. True if that took the P.
  template <std::predicate<sched::reassignment&> Dispose>
  bool take(sched::processor& p, sched::machine& m, Dispose dispose) noexcept;

  sched::machine& self_;
  sched::processor_group& group_;
  const bool& signals_work_;
  os::nanos now_ = 0;
  outcome* outcome_ = nullptr;
  os::nanos hurried_since_ = 0;
  os::nanos last_block_ = 0;
  std::uint32_t blocks_in_a_row_ = 0;
  std::uint32_t resumes_left_ = 1;
  std::uint32_t resumes_granted_ = 1;
};

}  // namespace weft::preempt
