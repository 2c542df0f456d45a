// Child processes: what they are given, waiting for them, and failures to start.
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "support/harness.hpp"
#include "support/text.hpp"

namespace weft_test {
namespace {

using weft::exit_status;
using weft::process;
using weft::stdio;
using weft::io::read_all;

class child_processes : public runtime_test {
  void TearDown() override {
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child is left";
    runtime_test::TearDown();
  }
};
using child_processes_solo = child_processes;

std::string output_of(const std::vector<std::string>& command, weft::process_options options = {}) {
  options.out = stdio::pipe;
  const process child = process::start(command, options).value();
  std::string text = read_all(child.out()).value();
  EXPECT_EQ(child.wait(), exit_status{});
  return text;
}

ANY_CALLER_TEST(child_processes, pipes_carry_more_than_they_hold) {
  const std::string text = numbered_text(1 << 20);
  const process child = process::start({"sh", "-c", "cat; echo done >&2; exit 3"},
                                       {.in = stdio::pipe, .out = stdio::pipe, .err = stdio::pipe})
                            .value();
  const peer feeder{[&] {
    EXPECT_TRUE(child.in().write(text));
    EXPECT_TRUE(child.in().close());
  }};
  EXPECT_TRUE(read_all(child.out()) == text);
  EXPECT_EQ(read_all(child.err()), "done\n");
  EXPECT_EQ(child.wait(), exit_status{.code = 3});
}

GOROUTINE_TEST(child_processes, the_options_reach_the_child) {
  EXPECT_EQ(output_of({"printf", "[%s]", "a b", "", "$HOME"}), "[a b][][$HOME]");
  EXPECT_EQ(output_of({"env"}, {.environment = std::vector<std::string>{"A=1", "B="}}), "A=1\nB=\n");
  EXPECT_EQ(output_of({"pwd"}, {.directory = "/proc"}), "/proc\n");
  EXPECT_EQ(output_of({"sh", "-c", "cat; echo a >&2; echo b"}, {.in = stdio::null, .err = stdio::out}), "a\nb\n");
}

TEST_F(child_processes, the_child_inherits_no_descriptor_and_no_mask) {
  const int inheritable = fcntl(STDERR_FILENO, F_DUPFD, 100);
  EXPECT_THAT(output_of({"ls", "/proc/self/fd"}), Not(HasSubstr(std::to_string(inheritable))));
  close(inheritable);
  std::jthread{[] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    EXPECT_EQ(output_of({"grep", "SigBlk", "/proc/self/status"}), "SigBlk:\t0000000000000000\n");
  }}.join();
}

ANY_CALLER_TEST(child_processes, waiters_may_give_up_or_share_the_status) {
  const process child = process::start({"cat"}, {.in = stdio::pipe}).value();
  expect_gives_up([&](const weft::context& ctx) { return error_of(child.wait(ctx)); });
  const auto await = [&] { EXPECT_EQ(child.wait(), (exit_status{.code = -1, .signal = SIGKILL})); };
  const parked_peer first{await};
  const parked_peer second{await};
  EXPECT_TRUE(child.kill());
  await();
  EXPECT_EQ(error_of(child.kill()), std::errc::no_such_process);
}

GOROUTINE_TEST(child_processes, dropping_one_leaves_no_child) {
  process child = process::start({"sleep", "600"}).value();
  child = process::start({"true"}).value();
}

GOROUTINE_TEST(child_processes, a_failed_start_is_an_error) {
  const weft::process_options piped{.in = stdio::pipe, .out = stdio::pipe};
  EXPECT_EQ(error_of(process::start({"/no/such/program"}, piped)), std::errc::no_such_file_or_directory);
  EXPECT_EQ(error_of(process::start({"/dev/null"}, piped)), std::errc::permission_denied);
  EXPECT_EQ(error_of(process::start({"true"}, {.directory = "/dev/null"})), std::errc::not_a_directory);
  EXPECT_EQ(error_of(process::start({"true", std::string(1, '\0')})), std::errc::invalid_argument);
  EXPECT_MISUSE(process::start({}));
  EXPECT_MISUSE(process::start({"true"}, {.in = stdio::out}));
}

TEST_F(child_processes_solo, a_full_descriptor_table_is_an_error_at_each_step) {
  rlimit earlier{};
  getrlimit(RLIMIT_NOFILE, &earlier);
  for (const stdio how : {stdio::inherit, stdio::pipe}) {
    std::error_code error = std::make_error_code(std::errc::too_many_files_open);
    for (rlimit lower{4, earlier.rlim_max}; error == std::errc::too_many_files_open; ++lower.rlim_cur) {
      ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &lower), 0);
      error = error_of(process::start({"sleep", "600"}, {.in = how, .out = how, .err = stdio::out}));
      setrlimit(RLIMIT_NOFILE, &earlier);
    }
    EXPECT_EQ(error, std::error_code{});
  }
}

}  // namespace
}  // namespace weft_test
