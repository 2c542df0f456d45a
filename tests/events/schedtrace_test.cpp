// schedtrace and scheddetail, in a program that only links weft::weft.
#include <sstream>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using testing::AnyOf;
using testing::Contains;
using testing::Each;
using testing::MatchesRegex;

using schedtrace_solo = runtime_test;

outcome run_subject(const std::string& act, const std::string& setting) {
  return run_program({WEFT_SUBJECT, act}, {"WEFT_MAXPROCS=2", setting});
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream{text};
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

// Each # stands for a number, and each @ for a number or nil.
auto line_like(std::string_view form) {
  std::string pattern;
  for (const char each : form) {
    pattern += each == '#' ? "[0-9]+" : each == '@' ? "([0-9]+|nil)" : std::string{each};
  }
  return MatchesRegex(pattern);
}

const std::string summary =
    "SCHED #ms: gomaxprocs=2 idleprocs=[012] threads=# spinningthreads=# needspinning=0 idlethreads=# runqueue=# ";
const auto steal = line_like("  steal: thief=P[01] victim=P[01] count=# times=#");
const auto handoff = line_like("  handoff: from=P[01] blocked=G# times=#");
const auto preemption = line_like("  preempt: thread=M# goroutine=G# times=#");
const auto event = AnyOf(steal, handoff, preemption, line_like("  (handoff|preempt): omitted=#"));

TEST_F(schedtrace_solo, prints_gos_line_and_the_events_since_the_last) {
  const outcome result = run_subject("eventful", "WEFT_DEBUG= SchedTrace = 5 ");
  EXPECT_EQ(result.status, 0);
  const std::vector<std::string> lines = lines_of(result.err);
  const auto brief = line_like(summary + R"(\[ # # \] schedticks=\[ # # \])");
  EXPECT_THAT(lines, Each(AnyOf(brief, event)));
  EXPECT_THAT(lines, Contains(brief).Times(testing::Ge(3)));
  EXPECT_THAT(lines, Contains(steal));
  EXPECT_THAT(lines, Contains(handoff));
  EXPECT_THAT(lines, Contains(preemption));
}

TEST_F(schedtrace_solo, detail_has_a_line_for_each_p_m_and_g) {
  const outcome result = run_program({WEFT_SUBJECT, "eventful"},
                                     {"WEFT_MAXPROCS=2", "WEFT_DEBUG", "GODEBUG=gctrace=1,scheddetail=1,schedtrace=5"});
  EXPECT_EQ(result.status, 0);
  const std::vector<std::string> lines = lines_of(result.err);
  EXPECT_THAT(
      lines,
      Each(AnyOf(line_like(summary + "gcwaiting=false nmidlelocked=# stopwait=0 sysmonwait=false"),
                 line_like("  P[01]: status=[01] schedtick=# syscalltick=# m=@ runqsize=# gfreecnt=0 timerslen=#"),
                 line_like("  M#: p=@ curg=@ mallocing=0 throwing=0 preemptoff= locks=0 dying=0 spinning=(true|false) "
                           "blocked=(true|false) lockedg=@"),
                 line_like(R"(  G#: status=[1-4]\(.*\) m=@ lockedm=@)"), event)));
  EXPECT_THAT(lines, Contains(line_like(R"(  G#: status=4\(chan receive\) m=nil lockedm=nil)")));
  EXPECT_THAT(lines, Contains(line_like(R"(  G#: status=4\(select \(no cases\)\) m=nil lockedm=#)")));
  EXPECT_THAT(lines, Contains(line_like("  M#: p=nil curg=nil .* blocked=true lockedg=#")));
  EXPECT_THAT(lines, Contains(line_like("  P.* timerslen=1")));
}

TEST_F(schedtrace_solo, event_lines_are_bounded) {
  const std::string text = run_subject("handoffs", "WEFT_DEBUG=schedtrace=100").err;
  EXPECT_THAT(text, HasSubstr("  handoff: omitted="));
  int in_period = 0;
  for (const std::string& line : lines_of(text)) {
    in_period = line.starts_with("SCHED") ? 0 : in_period + (line.starts_with("  handoff: from") ? 1 : 0);
    EXPECT_LE(in_period, 32);
  }
}

TEST_F(schedtrace_solo, a_deadlock_is_still_reported) {
  const outcome result = run_subject("deadlock", "WEFT_DEBUG=schedtrace=1,scheddetail=1");
  EXPECT_TRUE(died_saying(result, {"all goroutines are asleep", "SCHED "}));
  EXPECT_EQ(result.status, 2);
}

TEST_F(schedtrace_solo, exit_does_not_wait_for_the_next_trace) {
  EXPECT_EQ(run_subject("nothing", "WEFT_DEBUG=schedtrace=4000000000").status, 0);
}

TEST_F(schedtrace_solo, has_no_thread_unless_it_is_asked_for) {
  EXPECT_TRUE(clean(run_subject("threads", "WEFT_DEBUG=scheddetail=1,schedtrace=0")));
  EXPECT_TRUE(warned_once(run_subject("threads", "WEFT_DEBUG=schedtrace=1s"), "using schedtrace=0"));
}

}  // namespace
}  // namespace weft_test
