// Snapshots, cgroup throttling and the runtime's metrics.
#include <numeric>
#include <set>

#include <weft/debug/snapshot.hpp>
#include <weft/metrics.hpp>

#include "os/throttling.hpp"
#include "sched/double_buffer.hpp"
#include "support/harness.hpp"
#include "support/promtool.hpp"
#include "support/scratch_folder.hpp"

namespace weft_test {
namespace {

namespace debug = weft::debug;
using debug::processor_load;
using debug::scheduler_snapshot;
using debug::thread_state;

using snapshots = runtime_test;
using snapshots_solo = one_processor_test;
using runtime_metrics = runtime_test;
using runtime_metrics_solo = one_processor_test;
// A group keeps its poller's descriptors, which the usual fixture would take for a leak.
using group_load_solo = testing::Test;

template <class Field>
Field sum_of(const scheduler_snapshot& seen, Field processor_load::* field) {
  return std::transform_reduce(seen.processors.begin(), seen.processors.end(), Field{}, std::plus{},
                               std::mem_fn(field));
}

void expect_consistent(const scheduler_snapshot& seen) {
  std::set<std::uint32_t> holders;
  std::uint32_t idle = 0;
  for (const processor_load& p : seen.processors) {
    idle += p.state == debug::processor_state::idle ? 1 : 0;
    ASSERT_EQ(p.thread.has_value(), p.state == debug::processor_state::running);
    if (!p.thread) continue;
    EXPECT_TRUE(holders.insert(*p.thread).second);
    const auto holder = std::ranges::find(seen.threads, *p.thread, &debug::thread_load::number);
    ASSERT_NE(holder, seen.threads.end());
    EXPECT_EQ(holder->processor, p.number);
  }
  EXPECT_EQ(std::ranges::count_if(seen.threads, [](const auto& m) { return m.processor.has_value(); }), holders.size());
  EXPECT_EQ(seen.groups[0].idle_processors, idle);
}

TEST_F(snapshots, stay_consistent_and_totals_rise_while_processors_change_hands) {
  std::atomic<bool> stop = false;
  auto load = weft::async([&] {
    in_parallel(8, [&](int) {
      while (!stop) weft::blocking([] {}), weft::sleep_for(10us);
    });
  });
  scheduler_snapshot last = debug::snapshot();
  for (int round = 0; round != 300; ++round) {
    scheduler_snapshot next = debug::snapshot();
    expect_consistent(next);
    EXPECT_GT(next.version, last.version);
    for (const processor_load& p : last.processors) {
      EXPECT_GE(next.processors[p.number].busy, p.busy);
      EXPECT_GE(next.processors[p.number].switches, p.switches);
    }
    last = std::move(next);
  }
  stop = true;
  load.get();
}

GOROUTINE_TEST(snapshots, processors_counts_add_up_to_the_totals) {
  in_parallel(500, [](int) { spin_for(20us), weft::yield(); });
  weft::blocking([] {});
  EXPECT_TRUE(eventually([] {
    const scheduler_snapshot seen = debug::snapshot();
    return sum_of(seen, &processor_load::switches) == seen.totals.switches &&
           sum_of(seen, &processor_load::steals) == seen.totals.steals &&
           sum_of(seen, &processor_load::handoffs) == seen.totals.handoffs;
  }));
  const scheduler_snapshot seen = debug::snapshot();
  EXPECT_GE(sum_of(seen, &processor_load::busy), 500 * 20us);
  EXPECT_LE(sum_of(seen, &processor_load::spinning), sum_of(seen, &processor_load::busy));
  EXPECT_EQ(seen.groups[0].processors, weft::max_procs());
  EXPECT_GE(seen.cpus, 1);
}

GOROUTINE_TEST(snapshots, show_a_blocked_thread_with_its_goroutine) {
  milestone release;
  std::atomic<std::uint64_t> id = 0;
  auto blocked = weft::async([&] {
    id = weft::goroutine_id();
    release.await(1);
  });
  EXPECT_TRUE(eventually([&] {
    return std::ranges::any_of(debug::snapshot().threads, [&](const debug::thread_load& m) {
      return m.state == thread_state::syscall && m.goroutine == id && !m.processor;
    });
  }));
  release.reach(1);
  blocked.get();
}

TEST_F(group_load_solo, snapshots_show_each_groups_queues_by_priority) {
  weft::proc_group side{{.name = "side", .background = true}};
  std::atomic<bool> stop = false;
  weft::wait_group all;
  all.add(200);
  for (int index = 0; index != 200; ++index) {
    weft::go({.priority = weft::priority::batch, .group = &side}, [&] {
      while (!stop) weft::yield();
      all.done();
    });
  }
  const scheduler_snapshot seen = debug::snapshot();
  stop = true;
  all.wait();
  const debug::group_load& group = seen.groups[side.number()];
  EXPECT_EQ(group.name, "side");
  EXPECT_EQ(group.processors, 1);
  EXPECT_GE(group.queued(weft::priority::batch), 100);
  EXPECT_EQ(group.queued(weft::priority::urgent), 0);
  EXPECT_EQ(std::ranges::count(seen.processors, side.number(), &processor_load::group), 1);
}

TEST_F(snapshots_solo, a_double_buffer_never_passes_off_a_torn_value) {
  using value = std::array<std::uint64_t, 6>;
  weft::sched::double_buffer<weft::detail::real_atomics, value> shared;
  constexpr std::uint64_t last = scaled(3'000'000, 300'000, 30'000);
  const std::jthread writer{[&] {
    for (std::uint64_t each = 1; each <= last; ++each) shared.publish({each, each, each, each, each, each});
  }};
  for (value seen{}; seen.front() != last;) {
    seen = shared.read([](const value& current) { return current; });
    ASSERT_EQ(std::ranges::count(seen, seen.front()), 6);
  }
}

TEST_F(snapshots_solo, throttling_is_that_of_the_tightest_quota_in_either_version) {
  const scratch_folder parent;
  const std::filesystem::path own = parent.path("own");
  std::filesystem::create_directory(own);
  const auto read = [&](bool unified) { return weft::os::read_throttling({unified, {parent.root(), own}}); };
  EXPECT_FALSE(read(true));
  parent.write("cpu.stat", "usage_usec 5\nnr_periods 40\nnr_throttled 30\nthrottled_usec 7\n");
  parent.write("own/cpu.stat", "nr_periods 4\nnr_throttled 3\nthrottled_time 9\n");
  EXPECT_EQ(read(false).value().throttled, 9);
  EXPECT_EQ(read(false).value().throttled_periods, 3);
  parent.write("cpu.max", "50000 100000\n");
  parent.write("own/cpu.max", "90000 100000\n");
  EXPECT_EQ(read(true).value().periods, 40);
  EXPECT_EQ(read(true).value().throttled, 7000);
}

weft::metrics::series series_of(std::string_view name, const weft::metrics::label_set& labels = {}) {
  for (const weft::metrics::family& family : weft::metrics::gather()) {
    const auto found = std::ranges::find(family.series, labels, &weft::metrics::series::labels);
    if (family.name == name && found != family.series.end()) return *found;
  }
  ADD_FAILURE() << name << " is missing";
  return {};
}

TEST_F(group_load_solo, promtool_accepts_the_metrics_before_and_after_the_runtime_starts) {
  const outcome unstarted = run_program({WEFT_SUBJECT, "metrics"});
  EXPECT_THAT(unstarted.out, HasSubstr("weft_goroutines{state=\"running\"} 0\n"));
  EXPECT_TRUE(promtool_accepts(unstarted.out));

  const weft::proc_group group{{.name = "a \"b\"\\", .background = true}};
  const std::string text = weft::run([] { return weft::metrics::prometheus_text(); });
  for (const char* name : {"weft_threads{state=\"helper\"}", "weft_steals_total", "weft_handoffs_total",
                           "weft_preemptions_total", "weft_periodic_misses_total", "weft_processor_busy_seconds_total{",
                           "weft_cgroup_throttled_seconds_total", R"(weft_processors{group="a \"b\"\\"} 1)",
                           R"(weft_run_queue_length{group="main",priority="urgent",queue="shared"} 0)"}) {
    EXPECT_THAT(text, HasSubstr(std::string{"\n"} + name));
  }
  EXPECT_TRUE(promtool_accepts(text));
}

GOROUTINE_TEST(runtime_metrics, count_parked_goroutines_and_their_stacks) {
  constexpr int count = scaled(400, 100, 20);
  const weft::chan<int> gate;
  weft::wait_group all;
  for (int index = 0; index != count; ++index) all.go([&] { descend(64, [&] { gate.recv(); }); });
  EXPECT_TRUE(
      eventually([] { return series_of("weft_waiting_goroutines", {{"reason", "chan receive"}}).value == count; }));
  EXPECT_EQ(series_of("weft_goroutines", {{"state", "waiting"}}).value, count);
  EXPECT_EQ(series_of("weft_stacks").value, count + 1);
  const double resident = series_of("weft_stack_resident_bytes").value;
  EXPECT_GE(resident, count * 60.0 * 1024);
  EXPECT_LE(resident, (count + 1) * 200.0 * 1024);
  EXPECT_GE(series_of("weft_stack_reserved_bytes").value, count * 256.0 * 1024);
  gate.close();
  all.wait();
}

GOROUTINE_TEST(runtime_metrics_solo, latency_samples_one_wait_in_eight) {
  const weft::metrics::distribution before = series_of("weft_scheduling_latency_seconds").observed;
  // Each waits for nine others.
  in_parallel(10, [](int) {
    for (int round = 0; round != 200; ++round) spin_for(20us), weft::yield();
  });
  const weft::metrics::distribution after = series_of("weft_scheduling_latency_seconds").observed;
  const auto samples = static_cast<double>(after.count() - before.count());
  EXPECT_THAT(samples, testing::AllOf(testing::Ge(16), testing::Le(2000 / 8.0 + 120)));  // one round's, to one in eight
  EXPECT_GE((after.sum - before.sum) / samples, 50e-6);
}

}  // namespace
}  // namespace weft_test
