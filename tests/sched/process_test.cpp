// weft as part of a process: exit, children, signals, plug-ins, and where the number of processors comes from.
#include <csignal>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using processes = runtime_test;
using environment_solo = runtime_test;

TEST_F(processes, main_returns_its_status_and_live_goroutines_are_dropped) {
  const outcome result = run_scenario("return_from_main");
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(result.out, "statics destroyed");
  EXPECT_EQ(result.err, "");
}

TEST_F(processes, a_static_destructor_can_lock_a_mutex_that_goroutines_contend_for) {
  const outcome result = run_scenario("lock_during_exit");
  EXPECT_TRUE(clean(result));
  EXPECT_EQ(result.out, "flushed");
}

TEST_F(processes, a_static_destructor_can_wait_for_sockets) {
  const outcome result = run_scenario("talk_during_exit");
  EXPECT_TRUE(clean(result));
  EXPECT_EQ(result.out, "xxx");
}

TEST_F(processes, a_goroutine_may_call_exit) {
  const outcome result = run_scenario("exit_from_goroutine");
  EXPECT_EQ(result.status, 9);
  EXPECT_EQ(result.out, "statics destroyed");
  EXPECT_EQ(result.err, "");
}

TEST_F(processes, an_escaped_exception_names_itself_and_its_goroutine) {
  const outcome result = run_scenario("escaped_exception");
  EXPECT_TRUE(died_saying(result, {"out_of_range", "no such shelf", "goroutine " + result.out, "thrower"}));
}

TEST_F(processes, children_get_no_descriptor_and_an_ordinary_signal_mask) {
  EXPECT_TRUE(clean(run_scenario("start_children")));
}

TEST_F(processes, a_weft_call_after_fork_gets_a_message) {
  EXPECT_TRUE(died_saying(run_scenario("call_after_fork"), {"fork"}));
  EXPECT_TRUE(died_saying(run_scenario("wait_after_fork_in_goroutine"), {"fork"}));
}

TEST_F(processes, the_programs_signal_handlers_get_its_signals_and_none_of_wefts) {
  EXPECT_TRUE(clean(run_scenario("own_signal_handlers")));
}

TEST_F(processes, a_signal_that_the_program_blocks_waits_for_it) { EXPECT_TRUE(clean(run_scenario("sigwait"))); }

TEST_F(processes, a_fault_that_is_no_overflow_stays_a_fault) {
  const outcome result = run_scenario("wild_write");
  EXPECT_THAT(result.err, Not(HasSubstr("stack overflow")));
  if (sanitized) {
    EXPECT_THAT(result.err, HasSubstr("SEGV"));
  } else {
    EXPECT_EQ(result.status, 128 + SIGSEGV);
  }
}

TEST_F(processes, a_plug_in_can_be_closed_and_loaded_again) {
  EXPECT_TRUE(clean(run_program({WEFT_PLUGIN_HOST_PROGRAM, WEFT_PLUGIN_LIBRARY})));
}

// The scenario sees eight CPUs, so that the default differs from each value below unless a quota lowers it.
outcome procs_with(const std::vector<std::string>& settings) {
  std::vector<std::string> all{"WEFT_MAXPROCS", "GOMAXPROCS"};
  all.insert(all.end(), settings.begin(), settings.end());
  return run_scenario("print_max_procs", all);
}

TEST_F(environment_solo, weft_maxprocs_comes_before_gomaxprocs) {
  const std::string automatic = procs_with({}).out;
  const std::vector<std::pair<std::vector<std::string>, std::string>> table{
      {{"WEFT_MAXPROCS=3"}, "3"},
      {{"WEFT_MAXPROCS= 5\t "}, "5"},
      {{"WEFT_MAXPROCS=64"}, "64"},
      {{"GOMAXPROCS= 6 "}, "6"},
      {{"WEFT_MAXPROCS=3", "GOMAXPROCS=6"}, "3"},
      {{"WEFT_MAXPROCS=3", "GOMAXPROCS=junk"}, "3"},
      {{"WEFT_MAXPROCS=", "GOMAXPROCS=6"}, "6"},
      {{"WEFT_MAXPROCS=  ", "GOMAXPROCS=6"}, "6"},
      {{"WEFT_MAXPROCS=", "GOMAXPROCS="}, automatic},
  };
  for (const auto& [settings, expected] : table) {
    const outcome result = procs_with(settings);
    EXPECT_TRUE(clean(result)) << testing::PrintToString(settings);
    EXPECT_EQ(result.out, expected) << testing::PrintToString(settings);
  }
}

TEST_F(environment_solo, a_bad_value_gets_one_line_that_names_it_and_what_is_used) {
  for (const std::string variable : {"WEFT_MAXPROCS", "GOMAXPROCS"}) {
    for (const char* value : {"many", "0", "-2", "3x", "1.5", "1 2", "99999999999999999999"}) {
      const outcome result = procs_with({variable + '=' + value});
      EXPECT_TRUE(warned_once(result, variable));
      EXPECT_THAT(result.err, HasSubstr(value));
      EXPECT_THAT(result.err, HasSubstr(' ' + result.out));
    }
  }
}

TEST_F(environment_solo, the_default_follows_the_affinity_mask_unless_a_value_was_set) {
  EXPECT_TRUE(clean(run_scenario("follow_affinity", {"WEFT_MAXPROCS", "GOMAXPROCS"})));
}

TEST_F(environment_solo, the_default_follows_a_real_cgroup) {
  const std::filesystem::path parent = "/sys/fs/cgroup/cpu/weft-test-" + std::to_string(getpid());
  std::error_code ignored;
  std::filesystem::create_directory(parent, ignored);
  const auto cleanup = on_destruction([&] {
    std::filesystem::remove(parent / "leaf", ignored);
    std::filesystem::remove(parent, ignored);
  });
  // Opened for update, so that only a cgroup's own file will do. Five CPUs is the most that the scenario asks for.
  if (!(std::fstream{parent / "cpu.cfs_quota_us"} << 500'000 << std::flush)) {
    GTEST_SKIP() << "this machine allows no version 1 CPU cgroup with that quota";
  }
  std::filesystem::create_directory(parent / "leaf");
  EXPECT_TRUE(clean(run_scenario("follow_cgroup", {"WEFT_MAXPROCS", "GOMAXPROCS", "TEST_CGROUP=" + parent.string()})));
}

}  // namespace
}  // namespace weft_test
