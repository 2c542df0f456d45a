// The rules of diagnosis on tables, and the calls. examples/diagnosis provokes each fault for real.
#include <weft/debug/diagnosis.hpp>

#include "diag/diagnosis_rules.hpp"
#include "support/harness.hpp"

namespace weft_test {
namespace {

using testing::AllOf;
using testing::IsEmpty;
using weft::debug::finding;
using weft::debug::problem;
using weft::diag::crowd;
using weft::diag::observation;
using enum problem;

struct row {
  const char* what;
  observation seen;
  std::vector<problem> expected{};
};

void check(const std::vector<row>& rows) {
  for (const row& each : rows) {
    const std::vector<finding> found = weft::diag::judge(each.seen);
    std::vector<problem> kinds;
    for (const finding& one : found) {
      kinds.push_back(one.kind);
      EXPECT_FALSE(one.summary.empty() || one.evidence.empty() || one.remedy.empty());
    }
    EXPECT_EQ(kinds, each.expected) << each.what << ": " << weft::debug::to_string(found);
  }
}

crowd crowd_in(std::string_view state, std::size_t count) {
  crowd made{.count = count, .count_before = count};
  made.first.state = state;
  made.first.waiting = state != "syscall" && state != "runnable";
  made.first.group = "main";
  return made;
}

struct growth {
  std::size_t from = 0;
  std::size_t to = 0;
  int settled = 0;  // with ages spread evenly between the next two
  double youngest = 1;
  double oldest = 3;
  double watched = 3;
  std::string_view state = "chan send";
};

observation of(const growth& given) {
  crowd place = crowd_in(given.state, given.to);
  place.earlier = {{given.watched, given.from}};
  for (int index = 0; index != given.settled; ++index) {
    place.settled_ages.push_back(given.youngest + ((given.oldest - given.youngest) * index / given.settled));
  }
  return {.crowds = {place}, .between_censuses = 1};
}

observation of(weft::diag::group_activity group, std::vector<crowd> crowds = {}, std::size_t threads = 100) {
  return {.groups = {std::move(group)}, .crowds = std::move(crowds), .threads = threads, .max_threads = 1000};
}

TEST(diagnosis_rules_solo, leaks) {
  check({{"steady growth", of({.from = 1000, .to = 1300, .settled = 200}), {goroutine_leak}},
         {"one a minute", of({.from = 0, .to = 60, .settled = 60, .oldest = 3600, .watched = 3600}), {goroutine_leak}},
         {"too few to tell", of({.from = 0, .to = 15, .settled = 10})},
         {"workers that fall idle", of({.from = 100, .to = 900, .settled = 800, .youngest = 50, .oldest = 51})},
         {"slow requests at a steady rate", of({.from = 1000, .to = 1030, .settled = 200})},
         {"one burst", of({.from = 0, .to = 500, .settled = 500, .youngest = 2, .oldest = 2.1})},
         {"growth that has stopped", of({.from = 0, .to = 500, .settled = 500, .youngest = 2})},
         {"more that pass through", of({.from = 10, .to = 500, .settled = 0})},
         {"a backlog", of({.from = 0, .to = 300, .settled = 200, .state = "runnable"})}});
}

TEST(diagnosis_rules_solo, blocked_threads) {
  const std::vector blocked{crowd_in("syscall", 90)};
  check({{"many, and idle", of({.procs = 4, .busy = 0.1, .blocked = 90}, blocked), {thread_exhaustion}},
         {"at the limit", of({.procs = 4, .busy = 4, .queued = 50}, blocked, 1000), {thread_exhaustion}},
         {"a few", of({.procs = 4, .busy = 0.1, .blocked = 10}, blocked)},
         {"few for so many processors", of({.procs = 64, .busy = 1, .blocked = 90}, blocked)},
         {"beside busy processors", of({.procs = 4, .busy = 3.9, .cpu = 3.9, .blocked = 90}, blocked)},
         {"computing at the limit", of({.procs = 4, .busy = 4, .cpu = 4, .queued = 50}, blocked, 1000)}});
}

TEST(diagnosis_rules_solo, locks) {
  const std::vector queue{crowd_in("sync.Mutex.Lock", 30)};
  check({{"a queue, and no other work", of({.procs = 8, .busy = 1.2}, queue), {hot_lock}},
         {"narrowed", of({.procs = 8, .busy = 1, .queued = 30, .narrowed = 0.9}, queue), {hot_lock}},
         {"which hides the spinning", of({.procs = 8, .busy = 4, .spinning = 3}, queue), {hot_lock}},
         {"one processor", of({.procs = 1, .busy = 1}, queue)},
         {"plenty of other work", of({.procs = 8, .busy = 8, .queued = 30}, queue)},
         {"held over a wait", of({.procs = 8, .busy = 0.01}, queue)},
         {"a short queue", of({.procs = 8, .busy = 4}, {crowd_in("sync.Mutex.Lock", 3)})},
         {"another group's", of({.name = "io", .procs = 8, .busy = 1.2}, queue)},
         {"narrowed for channels", of({.procs = 8, .busy = 1, .narrowed = 1}, {crowd_in("chan receive", 30)})}});
}

TEST(diagnosis_rules_solo, stealing_and_spinning) {
  const auto stealing = [](double busiest, double cpu, double switches, double stolen) {
    return of({.procs = 4,
               .busy = cpu,
               .busiest = busiest,
               .cpu = cpu,
               .busiest_cpu = busiest,
               .switches = switches,
               .stolen = stolen});
  };
  check({{"crumbs", stealing(1, 1.2, 20'000, 19'000), {skewed_load}},
         {"stealing that evens the load", stealing(1, 3.8, 20'000, 15'000)},
         {"two stages of unequal weight", stealing(1, 1.5, 20'000, 19'000)},
         {"one long computation", stealing(1, 1, 10, 5)},
         {"a chatty pair", stealing(1, 1, 5e6, 5000)},
         {"light load", stealing(0.2, 0.25, 5000, 4000)},
         {"mostly spinning", of({.procs = 4, .busy = 2, .spinning = 1.7}), {spinning}},
         {"a little of a lot", of({.procs = 4, .busy = 4, .spinning = 0.8})},
         {"most of very little", of({.procs = 4, .busy = 0.1, .spinning = 0.09})},
         {"idle", of({.procs = 4})}});
}

TEST(diagnosis_rules_solo, quotas) {
  check({{"too many", {.max_procs = 16, .cpu_quota = 2.5, .throttled = 0.9}, {over_quota}},
         {"never reached", {.max_procs = 16, .cpu_quota = 2.5, .throttled = 0.01}},
         {"rounded up", {.max_procs = 3, .cpu_quota = 2.5, .throttled = 0.9}},
         {"the default's floor", {.max_procs = 2, .cpu_quota = 0.5, .throttled = 1}},
         {"none", {.max_procs = 16}}});
}

TEST(diagnosis_rules_solo, the_text_has_the_evidence_the_place_and_the_remedy) {
  observation seen = of({.from = 1000, .to = 1300, .settled = 200});
  weft::debug::goroutine_info& first = seen.crowds[0].first;
  first.name = "two\nlines";
  first.stack = std::make_shared<weft::debug::stack_trace>(
      weft::debug::stack_trace{{{.function = "answer()", .file = "app.cpp", .line = 7}}});
  EXPECT_THAT(weft::debug::to_string(weft::diag::judge(seen)),
              AllOf(HasSubstr("in chan send"), HasSubstr("from 1000 to 1300 in 3 s"), HasSubstr("two\\x0alines"),
                    HasSubstr("\n    answer() at app.cpp:7\n"), HasSubstr("Remedy: ")));
}

using diagnosis = runtime_test;

ANY_CALLER_TEST(diagnosis, finds_nothing_in_an_idle_program_and_can_be_given_up) {
  EXPECT_THAT(weft::debug::diagnose(12ms), IsEmpty());
  EXPECT_EQ(error_of(weft::debug::diagnose(ended_context())), std::errc::operation_canceled);
  EXPECT_EQ(error_of(weft::debug::diagnose(brief_context(), 1h)), std::errc::timed_out);
  EXPECT_MISUSE(weft::debug::diagnose(0s));
}

using diagnosis_solo = runtime_test;

// One goroutine leaks between two watches, so no watch by itself sees any growth.
TEST_F(diagnosis_solo, a_diagnostician_finds_a_slow_leak) {
  const weft::chan<int> never;
  weft::wait_group leaked;
  weft::debug::diagnostician doctor;
  EXPECT_TRUE(eventually([&] {
    leaked.go([&] { never.recv(); });
    const std::vector<finding> found = doctor.watch(6ms);
    return !found.empty() && found[0].kind == goroutine_leak;
  }));
  never.close();
  leaked.wait();
}

}  // namespace
}  // namespace weft_test
