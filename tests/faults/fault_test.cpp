// Each system call that the runtime relies on fails in turn, from the start and part-way through a mixed load.
#include "faults/faults.hpp"

#include <algorithm>
#include <csignal>

#include "support/harness.hpp"

namespace weft_test {
namespace {

struct reaction {
  enum : std::uint8_t { goes_on, warns, returns_error, dies } kind = goes_on;
  std::string words{};
};

reaction dies(std::string words) { return {reaction::dies, std::move(words)}; }

struct fault_case {
  std::string fault;
  reaction from_start{};
  reaction midway{};
};

void PrintTo(const fault_case& shown, std::ostream* stream) { *stream << shown.fault; }

const std::vector<fault_case> cases{
    {"cpu_clocks"},
    {"mmap", dies("cannot map"), dies("cannot map")},
    {"munmap"},
    {"madvise"},
    {"process_madvise"},
    {"mprotect", dies("mprotect failed"), dies("mprotect failed")},
    {"old_kernel"},
    {"threads", dies("ulimit -u"), {reaction::warns, "ulimit -u"}},
    {"timer_create"},
    {"timer_settime"},
    {"membarrier", {}, dies("membarrier")},
    {"epoll_create", dies("epoll")},
    {"epoll_ctl", dies("epoll"), {reaction::returns_error, "No space left on device"}},
    {"epoll_wait", dies("epoll_wait"), dies("epoll_wait")},
    {"eventfd", dies("eventfd")},
    {"timerfd_create", dies("timerfd")},
    {"timerfd_settime", dies("timerfd_settime"), dies("timerfd_settime")},
    {"io_uring_setup"},
    {"io_uring_enter"},
    {"scheduling"},
    {"no_proc"},
};

outcome run_with(const std::string& fault, std::vector<std::string> command) {
  command.insert(command.begin(), {WEFT_LAUNCHER_PROGRAM, fault});
  return run_program(command);
}

void expect_reaction(const outcome& result, const reaction& expected) {
  if (result.status == fault_unavailable) GTEST_SKIP() << "this machine does not allow the fault: " << result.err;
  if (expected.kind == reaction::returns_error) {
    EXPECT_TRUE(clean(result));
    EXPECT_EQ(result.out, expected.words);
  } else if (expected.kind == reaction::dies) {
    EXPECT_TRUE(died_saying(result, {expected.words}));
    EXPECT_EQ(result.status, 128 + SIGABRT);
  } else {
    EXPECT_EQ(result.out, "finished");
    EXPECT_TRUE(died_saying(result, {"stack overflow", expected.words}));
    const std::string before_dump = result.err.substr(0, result.err.find("weft: fatal signal"));
    EXPECT_EQ(std::ranges::count(before_dump, '\n'), expected.kind == reaction::warns ? 2 : 1) << result.err;
  }
}

class faults_solo : public testing::TestWithParam<fault_case> {};

TEST_P(faults_solo, from_the_start) {
  const std::string& fault = GetParam().fault;
  expect_reaction(run_with(fault, {WEFT_VICTIM_PROGRAM, "start", fault}), GetParam().from_start);
}

TEST_P(faults_solo, midway) {
  expect_reaction(run_program({WEFT_VICTIM_PROGRAM, "midway", GetParam().fault}), GetParam().midway);
}

INSTANTIATE_TEST_SUITE_P(, faults_solo, testing::ValuesIn(cases), testing::PrintToStringParamName());

TEST(guards_solo, are_real_under_an_emulator_that_ignores_madvise) {
  expect_reaction(run_with("madvise_ignored", {WEFT_VICTIM_PROGRAM, "start", "madvise_ignored"}), {});
}

TEST(guards_solo, on_an_old_kernel_run_out_with_the_name_of_the_sysctl) {
  if (std::stol(first_line("/proc/sys/vm/max_map_count")) > 200'000) GTEST_SKIP() << "this machine's limit is high";
  expect_reaction(run_with("old_kernel", {WEFT_SCENARIO_PROGRAM, "million_parked"}), dies("vm.max_map_count"));
}

TEST(launcher_solo, gives_up_root) {
  const outcome result = run_with("not_root", {"/bin/sh", "-c", "id -u"});
  EXPECT_TRUE(clean(result));
  EXPECT_NE(result.out, "0\n");
}

}  // namespace
}  // namespace weft_test
