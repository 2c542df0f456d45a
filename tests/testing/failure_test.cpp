// What failures say, what they leave behind, and how they reach GoogleTest and programs with no framework.
#include <csignal>

#include "support/simulation.hpp"

namespace weft_test {

// Not in an unnamed namespace, so that the stacks can name it in any build.
[[gnu::noinline]] void wait_for_lost_parcel(const weft::chan<int>& parcels) {
  if (parcels.recv()) ADD_FAILURE() << "a goroutine that was left behind has run";
}

namespace {

using failures = simulated_test;
using failures_solo = simulated_test;
using enum sim::failure_kind;
using testing::AllOf;

std::string report_of(sim::failure_kind kind, const sim::test_body& body, const sim::options& settings = {}) {
  const std::optional<sim::failure> found = sim::find_failure(settings, body);
  if (!found) return "no failure";
  EXPECT_EQ(found->kind(), kind) << found->what();
  return found->what();
}

TEST_F(failures, a_leak_shows_the_stacks_once_each) {
  const std::string report = report_of(leak, [] {
    for (int count = 0; count != 3; ++count) weft::go({.name = "courier"}, [] { wait_for_lost_parcel({}); });
  });
  EXPECT_THAT(report, AllOf(HasSubstr("WEFT_TEST_SEED=1\n"), HasSubstr("left 3 goroutine"), HasSubstr("courier"),
                            HasSubstr("[chan receive"), HasSubstr("wait_for_lost_parcel")));
  EXPECT_THAT(report, HasSubstr("more with this stack"));
}

TEST_F(failures, a_sleeper_is_a_leak_since_the_clock_stops) {
  EXPECT_THAT(report_of(leak, [] { weft::go([] { weft::sleep_for(1ns); }); }), HasSubstr("[sleep"));
}

TEST_F(failures, a_goroutine_that_has_yet_to_start_is_a_leak) {
  const auto ends = sim::pipe();
  const auto never_read = [&] { weft::net::go_when_readable(ends.first, [] { ADD_FAILURE(); }); };
  EXPECT_THAT(report_of(leak, never_read), HasSubstr("[IO wait"));
}

TEST_F(failures, a_deadlock_is_seen_past_idle_tickers_and_endless_sleeps) {
  const std::string report = report_of(deadlock, [] {
    const weft::ticker unread{1ms};
    weft::go([] { weft::sleep_for(std::chrono::hours::max()); });
    wait_for_lost_parcel({});
  });
  EXPECT_THAT(report, AllOf(HasSubstr("After 1 ms"), HasSubstr("test body"), HasSubstr("wait_for_lost_parcel")));
}

TEST_F(failures, a_deadlock_among_some_is_told_from_those_that_go_on) {
  const auto body = [] {
    weft::go({.name = "heartbeat"}, [] {
      for (;;) weft::sleep_for(1s);
    });
    wait_for_lost_parcel({});
  };
  const std::string report = report_of(step_limit, body, {.step_limit = 1000});
  const std::size_t split = report.find("These go on");
  ASSERT_NE(split, std::string::npos) << report;
  EXPECT_THAT(report.substr(0, split), AllOf(HasSubstr("wait_for_lost_parcel"), Not(HasSubstr("heartbeat"))));
  EXPECT_THAT(report.substr(split), HasSubstr("heartbeat"));
}

TEST_F(failures, polling_for_ever_ends_at_the_step_limit) {
  const auto body = [] {
    const weft::timer later{1s};
    while (!later.channel().try_recv()) {
    }
  };
  EXPECT_THAT(report_of(step_limit, body, {.switch_in_calls = false, .step_limit = 1000}), HasSubstr("polls"));
}

TEST_F(failures, an_exception_in_any_goroutine_fails_its_seed) {
  const auto body = [] {
    if (sim::seed() == UINT64_MAX) weft::go({.name = "thrower"}, [] { throw test_error{"out of luck"}; });
  };
  EXPECT_THAT(
      report_of(exception, body, {.seed = UINT64_MAX - 3}),
      AllOf(HasSubstr("seed 18446744073709551615;"), HasSubstr("\"thrower\": weft_test::test_error: out of luck")));
}

TEST_F(failures, another_framework_can_be_asked) {
  int runs = 0;
  EXPECT_THAT(report_of(failed_check, [&] { ++runs; }, {.has_failed = [&] { return runs == 3; }}),
              HasSubstr("seed 3;"));
  EXPECT_EQ(runs, 3);
}

TEST_F(failures, what_is_left_behind_never_runs_and_is_not_counted) {
  const std::size_t before = weft::goroutine_count();
  const weft::chan<int> parcels;
  report_of(leak, [&] {
    for (int count = 0; count != 2; ++count) weft::go({.name = "ghost"}, [parcels] { wait_for_lost_parcel(parcels); });
  });
  parcels.send(1);
  sim::run([&] { parcels.send(2); });
  EXPECT_LE(weft::goroutine_count(), before);
  EXPECT_THAT(weft::debug::goroutine_dump(), Not(HasSubstr("ghost")));
}

// The next test runs this one in a process of its own.
TEST_F(failures_solo, DISABLED_expects_in_vain) {
  sim::explore([] { weft::go([] { EXPECT_LT(sim::seed(), 5) << "in vain"; }); });
}

TEST_F(failures_solo, a_failed_expectation_stops_at_its_seed) {
  const outcome ended = run_program({std::filesystem::read_symlink("/proc/self/exe"), "--gtest_also_run_disabled_tests",
                                     "--gtest_filter=*expects_in_vain"});
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.out, AllOf(HasSubstr("actual: 5 vs 5"), HasSubstr("WEFT_TEST_SEED=5\n"), Not(HasSubstr("6 vs 5"))));
}

outcome run_case(const std::string& name, const std::string& seed = "") {
  return run_program({WEFT_TESTING_PROGRAM, name}, {"WEFT_TEST_SEED=" + seed});
}

TEST_F(failures_solo, the_environment_picks_the_seed) {
  EXPECT_EQ(run_case("print_seeds").out, "1 2 3 ");
  EXPECT_EQ(run_case("print_seeds", " 77\r\n").out, "77 ");
  const outcome mistyped = run_case("print_seeds", "seven");
  EXPECT_TRUE(warned_once(mistyped, "WEFT_TEST_SEED=\"seven\""));
  EXPECT_EQ(mistyped.out, "1 2 3 ");
}

TEST_F(failures_solo, with_no_framework_a_failure_ends_the_program) {
  EXPECT_TRUE(died_saying(run_case("deadlock"), {"WEFT_TEST_SEED=1", "deadlock", "[chan receive"}));
}

TEST_F(failures_solo, a_crash_names_its_seed) {
  const outcome ended = run_case("abort");
  EXPECT_TRUE(died_saying(ended, {"WEFT_TEST_SEED=4"}));
  EXPECT_EQ(ended.status, 128 + SIGABRT);
}

TEST_F(failures_solo, a_blocked_thread_is_an_error_and_no_hang) {
  EXPECT_TRUE(died_saying(run_case("stall"), {"WEFT_TEST_SEED=1", "std::mutex", "stall_limit"}));
}

TEST_F(failures_solo, what_is_left_behind_neither_delays_exit_nor_hides_a_deadlock) {
  EXPECT_TRUE(clean(run_case("exit_after_failure")));
  const outcome stuck = run_case("deadlock_after_failure");
  EXPECT_TRUE(died_saying(stuck, {"all goroutines are asleep"}));
  EXPECT_THAT(stuck.err, Not(HasSubstr("ghost")));
}

TEST_F(failures_solo, thread_sanitizer_still_sees_races) {
  if (!under_tsan) GTEST_SKIP() << "it needs ThreadSanitizer";
  EXPECT_THAT(run_case("race").err, HasSubstr("data race"));
}

}  // namespace
}  // namespace weft_test
