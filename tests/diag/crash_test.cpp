// The dump that a process prints as it ends. dump_program has only the debug information that the build gives it.
#include <csignal>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;

using crashes_solo = runtime_test;

// The sanitizers would report these signals themselves.
outcome run_ending(const char* name, const char* setting = "MALLOC_ARENA_MAX") {
  const std::string options = "_OPTIONS=handle_segv=0:handle_sigfpe=0:report_signal_unsafe=0:atexit_sleep_ms=0";
  return run_program({WEFT_DUMP_PROGRAM, name}, {"ASAN" + options, "TSAN" + options, setting});
}

void expect_dump(const char* name, int status, const std::vector<std::string>& in_order) {
  const outcome result = run_ending(name);
  EXPECT_EQ(result.status, status) << name;
  std::size_t reached = 0;
  for (const std::string& text : in_order) {
    reached = result.err.find(text, reached);
    ASSERT_NE(reached, std::string::npos) << name << ": " << text << " is not in its place in\n" << result.err;
  }
}

TEST_F(crashes_solo, print_the_faulting_goroutine_first_and_keep_the_signal) {
  const std::string bystander = "[chan receive]: bystander\n";
  expect_dump("segv", 128 + SIGSEGV,
              {"SIGSEGV at address 0x8", "]: culprit\nweft_test::write_nowhere()\n", bystander, "serve_customer("});
  expect_dump("abort", 128 + SIGABRT, {"SIGABRT", "]: culprit\n", "fail_with(int)", bystander});
  expect_dump("abort_on_main", 128 + SIGABRT, {"\nthread ", "fail_with(int)", "\nmain(", bystander});
  expect_dump("terminate", 128 + SIGABRT, {"]: culprit\n", "std::terminate()", bystander});
  expect_dump("exception", 128 + SIGABRT, {"out of luck", "]: culprit\n", bystander});
  expect_dump("overflow", 128 + SIGSEGV, {"stack overflow", "]: culprit\n", "descend", "elided", bystander});
  expect_dump("main_returns", 128 + SIGABRT, {"]: culprit\n", bystander});
}

TEST_F(crashes_solo, fold_a_crowd) {
  const outcome result = run_ending("crowd");
  EXPECT_THAT(result.err, AllOf(ContainsRegex("and [0-9]{3,} more with this stack"), HasSubstr("]: bystander")));
  EXPECT_LT(result.err.size(), 50'000U);
}

TEST_F(crashes_solo, end_even_if_the_dump_cannot) {
  auto unread = weft::async([] { return run_ending("nobody_reads"); });
  if (!sanitized) {
    const outcome result = run_ending("double_free", "MALLOC_ARENA_MAX=1");
    EXPECT_EQ(result.status, 128 + SIGABRT);
    EXPECT_THAT(result.err, HasSubstr("free_twice"));
  }
  EXPECT_EQ(unread.get().status, 128 + SIGFPE);
}

TEST_F(crashes_solo, leave_alone_the_signals_that_the_program_has_claimed) {
  for (const char* name : {"quit_subscribed", "quit_chained", "quit_blocked", "quit_ignored"})
    EXPECT_TRUE(clean(run_ending(name)));
  EXPECT_EQ(run_ending("quit_handled").out, "handled");
  const outcome result = run_ending("abort_handled");
  EXPECT_EQ(result.status, 42);
  EXPECT_EQ(result.err, "");
}

TEST_F(crashes_solo, include_sigquit_and_deadlocks) {
  expect_dump("quit", 128 + SIGQUIT, {"SIGQUIT", "]: bystander\n", "serve_customer("});
  expect_dump("deadlock", 2,
              {"deadlock!", "]: bystander\n", "serve_customer(", "\nthread ", "await_forever(", "main("});
}

// The kernel drops the signal's default action there.
TEST_F(crashes_solo, end_the_first_process_of_a_container_too) {
  const outcome result = run_ending("quit_as_first_process");
  if (result.out == "no namespace") GTEST_SKIP() << "it needs a user namespace";
  EXPECT_EQ(result.status, 128 + SIGQUIT) << result.err;
  EXPECT_THAT(result.err, HasSubstr("]: bystander\n"));
}

}  // namespace
}  // namespace weft_test
