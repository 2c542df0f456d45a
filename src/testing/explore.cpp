// Starting a test and watching over it: its settings, its turn, the test framework, and the limit on stalls.
#include <weft/testing.hpp>

#include <mutex>

#include <weft/mutex.hpp>

#include "os/immortal.hpp"
#include "os/settings.hpp"
#include "os/text.hpp"
#include "policy/group_turn.hpp"
#include "sched/group_life.hpp"
#include "sched/lifetime.hpp"
#include "testing/report.hpp"
#include "testing/simulator.hpp"

namespace weft::testing {

// GoogleTest's public testing::Test::HasFatalFailure() and HasNonfatalFailure(). They are null unless it is linked.
[[gnu::weak]] bool googletest_has_fatal_failure() __asm__("_ZN7testing4Test15HasFatalFailureEv");
[[gnu::weak]] bool googletest_has_nonfatal_failure() __asm__("_ZN7testing4Test18HasNonfatalFailureEv");

namespace {

constinit os::immortal<mutex> turns;

bool googletest_has_failed() {
  return (googletest_has_fatal_failure != nullptr && googletest_has_fatal_failure()) ||
         (googletest_has_nonfatal_failure != nullptr && googletest_has_nonfatal_failure());
}

simulator& current_simulator() {
  simulator* const running = simulator::current();
  if (running == nullptr) {
    detail::throw_usage_error("weft: testing::wait_idle and testing::seed are for the goroutines of a test's body");
  }
  return *running;
}

void follow_environment(options& settings) noexcept {
  const std::string_view value = os::trimmed_variable(seed_variable);
  if (value.empty()) return;
  if (const std::optional<std::uint64_t> seed = os::whole_number<std::uint64_t>(value)) {
    settings.seed = *seed;
    settings.seeds = 1;
    return;
  }
  (os::message{} << seed_variable << "=\"" << os::untrusted{value}
                 << "\" is not a whole number below 2^64; using the test's own seeds")
      .print();
}

// Leaves has_failed callable.
void follow_framework(options& settings) {
  settings.has_failed = [own = std::move(settings.has_failed)] { return googletest_has_failed() || (own && own()); };
  if (!settings.has_failed()) return;
  (os::message{} << "a check had failed before this test's body began, so a new failure cannot be told from it; "
                    "running only the first seed")
      .print();
  settings.seeds = 1;
  settings.has_failed = [] { return false; };
}

// In its caller's turn.
sched::processor_group& simulated_group() {
  static constinit sched::processor_group* group = nullptr;
  if (group == nullptr) {
    const std::unique_lock turn = policy::take_turn_with_groups();
    group = &sched::open_simulated_group();
    name_seed_in_crashes();
  }
  return *group;
}

// It counts its own looks and not the clock, so that a stop in a debugger is no stall.
void await_end(simulator& running, os::nanos stall_limit) {
  constexpr os::nanos period = 50 * os::millisecond;
  std::uint64_t steps = 0;
  os::nanos stalled = 0;
  while (!running.wait(with_timeout({}, std::chrono::nanoseconds{period}))) {
    const std::uint64_t before = std::exchange(steps, running.steps());
    stalled = steps != before || running.waits_for_outside() || sched::exiting.load() ? 0 : stalled + period;
    if (stalled >= stall_limit) die_of_stall(running.seed(), stall_limit);
  }
}

}  // namespace

std::optional<failure> find_failure(const options& settings, const test_body& body) {
  if (simulator::current() != nullptr) detail::throw_usage_error("weft: a test cannot be started inside another");
  if (sched::exiting.load()) detail::throw_usage_error("weft: a test cannot be started once the process is exiting");
  if (settings.seeds == 0 || settings.step_limit == 0 || settings.stall_limit.length().count() == 0) {
    detail::throw_usage_error("weft: a test's seeds, step_limit and stall_limit must be positive");
  }
  options adjusted = settings;
  follow_environment(adjusted);
  follow_framework(adjusted);

  const std::lock_guard turn{turns.instance};
  simulator running{simulated_group(), adjusted, body};
  running.start();
  await_end(running, adjusted.stall_limit.length().count());
  if (!running.outcome()) return std::nullopt;
  failure found = describe(*running.outcome());
  abandon(*running.outcome());
  return found;
}

void explore(const options& settings, const test_body& body) {
  const std::optional<failure> found = find_failure(settings, body);
  if (!found) return;
  seed_line(found->seed()).print();
  throw failure{*found};
}

void run(options settings, const test_body& body) {
  settings.seeds = 1;
  explore(settings, body);
}

void wait_idle() { static_cast<void>(wait_idle(context::background())); }

result<void> wait_idle(const context& ctx) { return current_simulator().wait_idle(ctx); }

std::uint64_t seed() { return current_simulator().seed(); }

}  // namespace weft::testing
