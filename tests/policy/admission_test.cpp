// Admission with real goroutines and threads.
#include <sys/resource.h>

#include <weft/admission.hpp>

#include "policy/fixture.hpp"

namespace weft_test {
namespace {

using weft::admission_errc;
using weft::admitted;
using weft::priority;

using admitting = policy_test;
using admitting_solo = policy_test;

void ignore_overload(priority /*level*/) {}

using tickets = std::vector<weft::admission::ticket>;

tickets fill(const weft::admission& gate, priority level, int count) {
  tickets held;
  while (std::ssize(held) < count) held.push_back(gate.admit(level).value());
  return held;
}

bool drains(const weft::admission& gate, priority level) {
  return eventually([&] { return gate.stats(level).backlog == 0; });
}

ANY_CALLER_TEST(admitting, the_501st_urgent_job_is_rejected_and_falls_back) {
  const weft::admission gate{{.on_overload = ignore_overload}};
  const weft::context released = live_context();
  std::atomic<int> urgent_jobs{0};
  for (int started = 0; started < 500; ++started) {
    const auto job = [&] {
      urgent_jobs += weft::goroutine_priority() == priority::urgent ? 1 : 0;
      static_cast<void>(released.wait());
    };
    ASSERT_EQ(gate.go(priority::urgent, job), admitted::as_usual);
  }

  auto refused = [owned = std::make_unique<int>(7)] { return owned != nullptr; };
  std::error_code cause;
  const auto outcome = gate.go(priority::urgent, std::move(refused), [&](std::error_code error) { cause = error; });
  EXPECT_EQ(error_of(outcome), admission_errc::rejected);
  EXPECT_EQ(cause, std::errc::resource_unavailable_try_again);
  EXPECT_TRUE(refused());  // NOLINT(bugprone-use-after-move): refused work is left as it was
  const auto fresh = [] { return std::string{"fresh"}; };
  EXPECT_EQ(gate.run(priority::urgent, fresh, [] { return "cached"; }), "cached");
  EXPECT_EQ(gate.run(priority::normal, fresh), "fresh");

  released.cancel();
  ASSERT_TRUE(drains(gate, priority::urgent));
  EXPECT_EQ(urgent_jobs, 500);
  EXPECT_EQ(gate.run(priority::urgent, fresh), "fresh");
}

TEST_F(admitting_solo, normal_work_warns_once_and_runs_one_in_ten_up_to_its_bound) {
  const weft::admission gate{{.name = "a\nb"}};
  tickets held = fill(gate, priority::normal, 5'000);
  testing::internal::CaptureStderr();
  for (int offered = 1; offered <= 50'000; ++offered) {
    auto place = gate.admit(priority::normal);
    if (offered % 10 == 0 ? !place || place->how() != admitted::as_sample : error_of(place) != admission_errc::shed)
      break;
    if (place) held.push_back(std::move(*place));
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "weft: admission \"a\\x0ab\": the normal backlog has reached 5000; running only a sample of new work until "
            "it falls\n");
  EXPECT_EQ(held.size(), 10'000U);
  EXPECT_EQ(error_of(gate.admit(priority::normal)), admission_errc::full);

  const std::string page = weft::metrics::prometheus_text();
  EXPECT_THAT(page, HasSubstr(R"(weft_admission_backlog{admission="a\nb",class="normal"} 10000)"));
  EXPECT_THAT(page, HasSubstr(R"(weft_admission_overloaded{admission="a\nb",class="normal"} 1)"));
  EXPECT_THAT(page,
              HasSubstr(R"(weft_admission_decisions_total{admission="a\nb",class="normal",outcome="shed"} 45000)"));
}

TEST_F(admitting_solo, an_overload_ends_by_itself_and_the_next_is_announced) {
  int announced = 0;
  const weft::admission gate{{.urgent = {.limit = 2, .calm = 5ms}, .on_overload = [&](priority) { ++announced; }}};
  for (int round = 1; round <= 3; ++round) {
    tickets held = fill(gate, priority::urgent, 2);
    for (int offered = 0; offered < 5; ++offered) EXPECT_FALSE(gate.admit(priority::urgent));
    EXPECT_EQ(announced, round);
    held.front() = std::move(held.back());
    EXPECT_EQ(gate.stats(priority::urgent).backlog, 1U);
    EXPECT_TRUE(eventually([&] { return !gate.stats(priority::urgent).overloaded; }));
  }
}

ANY_CALLER_TEST(admitting, batch_work_gets_low_priority_processors_and_gives_them_back) {
  const weft::admission gate{
      {.batch = {.limit = 10, .calm = 1ms}, .overflow_procs = 2, .on_overload = ignore_overload}};
  tickets held = fill(gate, priority::batch, 10);
  EXPECT_EQ(gate.stats(priority::batch).overflow_procs, 0);
  EXPECT_TRUE(gate.go(priority::batch, [] {}));
  ASSERT_TRUE(eventually([&] { return gate.stats(priority::batch).overflow_procs == 2; }));

  const weft::chan<int> niceness{1};
  EXPECT_EQ(gate.go(priority::batch, [=] { niceness.send(getpriority(PRIO_PROCESS, 0)); }), admitted::on_overflow);
  EXPECT_EQ(niceness.recv(), 19);
  EXPECT_EQ(gate.run(priority::batch, weft::goroutine_group),
            weft::goroutine_id() != 0 ? "admission-overflow" : "main");
  EXPECT_EQ(weft::goroutine_group(), "main");

  held.clear();
  EXPECT_TRUE(eventually([&] { return gate.stats(priority::batch).overflow_procs == 0; }));
}

TEST_F(admitting_solo, the_added_processors_also_take_work_that_was_queued_before) {
  weft::set_max_procs(1);
  const weft::admission gate{{.batch = {.limit = 200, .resume = 0.1}, .on_overload = ignore_overload}};
  std::atomic<int> helped{0};
  const auto job = [&] {
    helped += weft::goroutine_group() != "main" ? 1 : 0;
    spin_for(200us);
  };
  weft::run({.priority = priority::urgent}, [&] {
    while (!gate.stats(priority::batch).overloaded) ASSERT_EQ(gate.go(priority::batch, job), admitted::as_usual);
    while (gate.stats(priority::batch).overflow_procs == 0) weft::yield();
  });
  ASSERT_TRUE(drains(gate, priority::batch));
  EXPECT_GT(helped, 0);
}

GOROUTINE_TEST(admitting, run_lends_its_priority_and_gives_the_place_back_on_an_exception) {
  const weft::admission gate;
  for (const priority level : {priority::urgent, priority::normal, priority::batch}) {
    EXPECT_EQ(gate.run(level, weft::goroutine_priority), level);
    EXPECT_THROW(gate.run(level, [] { throw test_error{"work"}; }, [] {}), test_error);
    EXPECT_EQ(weft::goroutine_priority(), priority::normal);
    EXPECT_EQ(gate.stats(level).backlog + gate.stats(level).waiting, 0U);
  }
}

ANY_CALLER_TEST(admitting, a_context_that_has_ended_wins) {
  const weft::admission gate;
  const auto work = [] { ADD_FAILURE(); };
  EXPECT_EQ(error_of(gate.go(ended_context(), priority::normal, work)), std::errc::operation_canceled);
  EXPECT_EQ(error_of(gate.run(ended_context(), priority::normal, work)), std::errc::operation_canceled);
  EXPECT_EQ(gate.stats(priority::normal).admitted, 0U);
}

TEST_F(admitting_solo, work_that_would_wait_past_its_deadline_is_refused) {
  weft::set_max_procs(1);
  const weft::admission gate{{.deadline_share = 1e-5}};
  weft::run([&] {
    const auto offer = [&](const weft::context& ctx) { return gate.go(ctx, priority::batch, [] { spin_for(1ms); }); };
    const weft::context ctx = weft::with_timeout({}, 100s);
    EXPECT_TRUE(offer(ctx));
    for (int queued = 0; queued < 50; ++queued) EXPECT_TRUE(offer({}));
    ASSERT_TRUE(drains(gate, priority::batch));
    while (gate.stats(priority::batch).waiting < 50) EXPECT_TRUE(offer({}));
    EXPECT_EQ(error_of(offer(ctx)), admission_errc::too_late);
    ASSERT_TRUE(drains(gate, priority::batch));
    EXPECT_TRUE(offer(ctx));
  });
}

TEST_F(admitting, admitted_work_outlives_the_last_handle) {
  const weft::chan<int> handed;
  EXPECT_TRUE(weft::admission{}.go(priority::normal, [=] { handed.send(1); }));
  EXPECT_EQ(handed.recv(), 1);
}

TEST_F(admitting, under_contention_every_offer_runs_or_falls_back_and_no_bound_is_passed) {
  constexpr int bound = 12;
  constexpr weft::backlog_limits tight{.limit = 4, .bound = bound, .calm = 100us};
  const weft::admission gate{{.urgent = tight, .normal = tight, .batch = tight, .on_overload = ignore_overload}};
  constexpr int offers = scaled(4000, 1000, 300);
  for (const priority level : {priority::urgent, priority::normal, priority::batch}) {
    std::atomic<int> inside{0};
    std::atomic<std::uint64_t> ran{0};
    std::atomic<std::uint64_t> fell_back{0};
    const auto work = [&] {
      EXPECT_LE(++inside, bound);
      weft::yield();
      --inside;
      ++ran;
    };
    const auto offer_all = [&](int /*index*/) {
      for (int made = 0; made < offers; made += 2) {
        static_cast<void>(gate.go(level, work, [&] { ++fell_back; }));
        gate.run(level, work, [&] { ++fell_back; });
      }
    };
    std::jthread plain{offer_all, 0};
    in_parallel(7, offer_all);
    plain.join();
    ASSERT_TRUE(drains(gate, level));
    const weft::admission_stats seen = gate.stats(level);
    EXPECT_EQ(ran + fell_back, 8U * offers);
    EXPECT_EQ(seen.admitted, ran);
    EXPECT_EQ(seen.refused, fell_back);
    EXPECT_EQ(seen.waiting, 0U);
  }
}

TEST_F(admitting_solo, impossible_settings_are_named) {
  const auto complaint = [](const weft::admission_options& options) {
    return complaint_of([&] { const weft::admission gate{options}; });
  };
  EXPECT_THAT(complaint({.urgent = {.limit = 0}}), HasSubstr("urgent.limit"));
  EXPECT_THAT(complaint({.normal = {.limit = 5, .bound = 4}}), HasSubstr("normal.bound"));
  EXPECT_THAT(complaint({.batch = {.limit = 5, .resume = 1.5}}), HasSubstr("batch.resume"));
  EXPECT_THAT(complaint({.one_in = 0}), HasSubstr("one_in"));
  EXPECT_THAT(complaint({.overflow_procs = -1}), HasSubstr("overflow_procs"));
  EXPECT_THAT(complaint({.overflow_cpus = {100'000}}), HasSubstr("CPU 100000"));
  EXPECT_EQ(complaint({.normal = {.limit = SIZE_MAX, .calm = std::chrono::hours::max()}}), "");
  EXPECT_MISUSE(weft::admission{}.admit(priority{3}));
}

}  // namespace
}  // namespace weft_test
