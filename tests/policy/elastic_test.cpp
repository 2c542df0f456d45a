// Elastic sizing of real groups and pools. The machine's own memory pressure is ruled out, but where it is the subject.
#include <sched.h>

#include <weft/elastic.hpp>
#include <weft/pool.hpp>

#include "os/cgroup.hpp"
#include "policy/fixture.hpp"

namespace weft_test {
namespace {

using sizing = policy_test;
using sizing_solo = policy_test;

weft::elastic_options quick(int minimum = 1, std::optional<int> maximum = {}) {
  return {.minimum = minimum, .maximum = maximum, .period = 5ms, .pressure_use = 2, .pressure_stall = 1000};
}

int usable_cpus() {
  cpu_set_t mask;
  const double in_mask = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
  return static_cast<int>(std::max(std::min(in_mask, weft::os::cpu_quota().value_or(in_mask)), 1.0));
}

bool goes_on_for(const weft::elastic& sizer, std::uint64_t periods) {
  return eventually([&, end = sizer.stats().periods + periods] { return sizer.stats().periods >= end; });
}

// Workers that are never busy.
struct idle_workers {
  weft::elastic_target target() {
    return {.name = "idle",
            .load = [this] { return weft::worker_load{.workers = size}; },
            .resize = [this](int workers) { size = workers; },
            .trim_memory = [this](double keep) { kept = keep; }};
  }

  std::atomic<int> size{40};
  std::atomic<double> kept{1};
};

TEST_F(sizing, a_computing_group_grows_to_its_cap_and_gives_the_processors_back) {
  const int main_procs = weft::set_max_procs(weft::max_procs() + 4) + 4;
  weft::proc_group group{{.name = "a"}};
  const weft::elastic sizer{group, quick(1, 3)};
  const int cap = std::min(usable_cpus(), 3);
  std::atomic<bool> stop{false};
  weft::wait_group running;
  for (int started = 0; started < 8; ++started) {
    running.go({.group = &group}, [&] {
      for (; !stop; weft::yield()) spin_for(200us);
    });
  }
  EXPECT_TRUE(eventually([&] { return group.load().procs == cap; }));
  EXPECT_TRUE(goes_on_for(sizer, 5));
  EXPECT_LE(group.load().procs, cap);
  stop = true;
  running.wait();
  EXPECT_TRUE(eventually([&] { return weft::proc_group::main().load().procs == main_procs - 1; }));
}

TEST_F(sizing, a_pool_whose_users_only_wait_grows_to_its_max_size_and_shrinks) {
  weft::pool<int> pool{{.name = "db",
                        .read = {.size = 2, .max_size = 12, .timeout = patience, .borrows_from = {}},
                        .on_alarm = [](const weft::pool_alarm&) {}},
                       [] { return 0; }};
  const weft::elastic sizer{pool, weft::tier::read, quick(2)};
  const weft::context released = live_context();
  weft::wait_group users;
  for (int started = 0; started < 20; ++started) {
    users.go([&] {
      const auto leased = pool.acquire(weft::tier::read);
      EXPECT_TRUE(leased);
      static_cast<void>(released.wait());
    });
  }
  EXPECT_TRUE(eventually([&] { return pool.stats(weft::tier::read).in_use == 12 && sizer.stats().workers == 12; }));
  EXPECT_THAT(weft::metrics::prometheus_text(), HasSubstr(R"(weft_elastic_workers{elastic="db/read"} 12)"));
  released.cancel();
  users.wait();
  EXPECT_TRUE(eventually([&] { return sizer.stats().workers == 2; }));
  EXPECT_LE(pool.stats(weft::tier::read).open, 2U);
  EXPECT_EQ(sizer.stats().added, sizer.stats().released);
}

TEST_F(sizing_solo, memory_is_trimmed_further_under_pressure) {
  for (const bool has_pressure : {false, true}) {
    idle_workers workers;
    weft::elastic_options options = quick(30);
    if (has_pressure) options.pressure_use = 1e-9;
    const weft::elastic sizer{workers.target(), options};
    EXPECT_TRUE(eventually([&] { return sizer.stats().workers == 30; }));
    EXPECT_EQ(workers.size, 30);
    EXPECT_EQ(workers.kept, has_pressure ? 0.5 : 0.7);
    EXPECT_EQ(sizer.stats().memory_pressure, has_pressure);
  }
}

TEST_F(sizing_solo, a_target_that_fails_is_reported_once_and_tried_again) {
  idle_workers workers;
  weft::elastic_target target = workers.target();
  target.resize = [&, failures = 3](int size) mutable {
    if (failures-- > 0) throw test_error{"not now"};
    workers.size = size;
  };
  testing::internal::CaptureStderr();
  {
    const weft::elastic sizer{target, quick(39)};
    EXPECT_TRUE(eventually([&] { return workers.size == 39; }));
  }
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::MatchesRegex("weft: cannot resize \"idle\": [^\n]*not now[^\n]*\n"));
}

TEST_F(sizing_solo, impossible_settings_are_named_and_change_nothing) {
  idle_workers workers;
  const auto complaint = [&](const weft::elastic_options& options) {
    return complaint_of([&] { const weft::elastic sizer{workers.target(), options}; });
  };
  EXPECT_THAT(complaint({.minimum = 5, .maximum = 4}), HasSubstr("minimum cannot be above maximum"));
  EXPECT_THAT(complaint({.minimum = 2000}), HasSubstr("the 1024 workers"));
  EXPECT_THAT(complaint({.minimum = 0}), HasSubstr("minimum"));
  EXPECT_THAT(complaint({.period = 0s}), HasSubstr("period"));
  EXPECT_THAT(complaint({.weights = {.cpu = -1}}), HasSubstr("weights"));
  EXPECT_THAT(complaint({.grow_at = 0.2}), HasSubstr("release_at"));
  EXPECT_MISUSE(weft::elastic{weft::elastic_target{.name = "empty"}});
  EXPECT_EQ(workers.size, 40);
}

}  // namespace
}  // namespace weft_test
