// The scheduler of a test: it runs the body once for each seed, on the simulated group's thread, until a run fails.
//
// Invariants: only that thread touches it between start() and the end of the wait, but for the atomics. Goroutines are
// switched where the real scheduler could suspend them, on entry to a scope, and just after they have readied another;
// never where the runtime holds a lock. A goroutine whose id is below first_id_ is from an earlier test, and never
// runs.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <weft/testing.hpp>
#include <weft/wait_group.hpp>

#include "sched/simulation.hpp"
#include "testing/chooser.hpp"

namespace weft::testing {

// How a run failed.
struct verdict {
  struct leftover {
    sched::goroutine* record;
    bool is_stuck;  // it has not run in the second half of the run
  };

  failure_kind kind;
  std::string exception{};  // described
  std::uint64_t seed = 0;
  std::uint64_t steps = 0;
  os::nanos elapsed = 0;  // of virtual time
  bool was_woken_from_outside = false;
  std::vector<leftover> leftovers{};
};

// Takes the goroutines that were left off the count and out of dumps. They keep their stacks, since queues and other
// goroutines may still point there, and cannot be unwound, since waits do not throw.
void abandon(const verdict& found) noexcept;

class simulator final : sched::simulation {
 public:
  simulator(sched::processor_group& group, const options& settings, const test_body& body) noexcept
      : group_(group), p_(*group.processors().front()), settings_(settings), body_(body) {}

  // The caller's, or null if it is in no test.
  [[nodiscard]] static simulator* current() noexcept;

  // For the one who starts the test. One simulator runs at a time.
  void start();
  [[nodiscard]] result<void> wait(const context& ctx) noexcept;
  [[nodiscard]] const std::optional<verdict>& outcome() const noexcept { return verdict_; }

  // For any thread. Relaxed: they publish nothing.
  [[nodiscard]] std::uint64_t seed() const noexcept { return seed_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t steps() const noexcept { return steps_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool waits_for_outside() const noexcept { return waits_for_outside_.load(std::memory_order_relaxed); }

  // For the test's goroutines.
  [[nodiscard]] result<void> wait_idle(const context& ctx) noexcept;

 private:
  struct member {
    chooser::rank standing;
    std::uint64_t last_step;
  };

  void run(sched::machine& m) noexcept override;
  void on_call(sched::machine& m, bool nested) noexcept override;
  void on_runnable(sched::machine& m, sched::goroutine& runnable) noexcept override;
  [[noreturn]] void on_exception(const sched::goroutine& self) noexcept override;

  void run_seed(sched::machine& m, std::uint64_t seed) noexcept;
  // Starts a goroutine, and schedules until it and all others have ended, or the run has failed.
  void drive(sched::machine& m, void (simulator::*root)()) noexcept;
  void call_body();
  void conclude();

  void resume(sched::machine& m, sched::goroutine& next) noexcept;
  void offer_switch(sched::machine& m) noexcept;
  void admit(sched::goroutine& runnable) noexcept;
  void admit_from_outside() noexcept;
  // Each of these is false if it found nothing to do.
  [[nodiscard]] bool fire_timer(sched::machine& m) noexcept;
  [[nodiscard]] bool drain_poller(sched::machine& m) noexcept;
  [[nodiscard]] bool end_idle_wait(sched::machine& m) noexcept;
  [[nodiscard]] bool await_outside(sched::machine& m) noexcept;
  [[nodiscard]] bool advance_clock(sched::machine& m) noexcept;

  void count_step() noexcept;
  void fail(failure_kind kind, std::string exception = {}) noexcept;
  void list_leftovers();

  sched::processor_group& group_;
  sched::processor& p_;
  const options& settings_;
  const test_body& body_;
  wait_group running_;
  std::atomic<std::uint64_t> seed_{0};
  std::atomic<std::uint64_t> steps_{0};  // of all runs
  std::atomic<bool> waits_for_outside_{false};
  std::uint64_t first_id_ = 0;

  chooser chooser_;
  // The live goroutines that have been runnable.
  std::unordered_map<sched::goroutine*, member> members_;
  sched::goroutine* root_ = nullptr;  // null once it has ended
  std::uint64_t first_step_ = 0;
  bool clock_runs_ = false;
  bool was_woken_from_outside_ = false;
  bool may_hold_lock_ = false;   // the running goroutine has opened a nested scope in its current call
  bool is_interrupted_ = false;  // it is being requeued, and not by a yield of its own
  detail::biased_lock idle_lock_;
  detail::wait_queue idle_waiters_;
  std::optional<verdict> verdict_;
};

}  // namespace weft::testing
