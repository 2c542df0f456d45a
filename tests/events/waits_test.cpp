// Wait attribution. A loaded machine stretches every wait, so the bounds are mostly from below.
#include <weft/debug/waits.hpp>

#include "support/harness.hpp"

namespace weft_test {
namespace {

namespace debug = weft::debug;
using debug::wait_times;

using waits = runtime_test;
using waits_solo = one_processor_test;

debug::named_waits named(const debug::wait_report& report, std::string_view name) {
  const auto found = std::ranges::find(report.names, name, &debug::named_waits::name);
  return found != report.names.end() ? *found : debug::named_waits{};
}

GOROUTINE_TEST(waits, each_kind_of_wait_goes_to_its_own_column) {
  const debug::wait_recorder recorder;
  const weft::pipe_ends pipe = weft::make_pipe().value();
  const weft::chan<int> gate;
  weft::mutex held;
  held.lock();
  milestone release;
  std::atomic<bool> stop = false;
  weft::wait_group all;
  all.go({.name = "channel"}, [&] { gate.recv(); });
  all.go({.name = "lock"}, [&] { const std::lock_guard guard{held}; });
  all.go({.name = "network"}, [&] { EXPECT_TRUE(weft::wait_readable(pipe.reader.native_handle())); });
  all.go({.name = "syscall"}, [&] { release.await(1); });
  all.go({.name = "asleep"}, [] { weft::sleep_for(25ms); });
  all.go({.name = "running"}, [&] { spin_until(stop); });
  const std::array columns{std::pair{"channel", &wait_times::channel}, std::pair{"lock", &wait_times::lock},
                           std::pair{"network", &wait_times::network}, std::pair{"syscall", &wait_times::syscall},
                           std::pair{"asleep", &wait_times::asleep},   std::pair{"running", &wait_times::running}};
  EXPECT_TRUE(eventually([&] {
    const debug::wait_report report = recorder.report();
    return std::ranges::all_of(columns, [&](auto each) { return named(report, each.first).times.*each.second >= 5ms; });
  })) << to_string(recorder.report());
  stop = true;
  gate.close();
  held.unlock();
  release.reach(1);
  EXPECT_TRUE(pipe.writer.write("x"));
  all.wait();

  const debug::wait_report report = recorder.report();
  for (const auto& [name, column] : columns) {
    const debug::named_waits sum = named(report, name);
    EXPECT_EQ(sum.alive + sum.ended, 1) << name;
    EXPECT_LE(sum.times.total(), report.length) << name;
    for (const auto other : {&wait_times::channel, &wait_times::lock, &wait_times::network, &wait_times::asleep}) {
      EXPECT_EQ(sum.times.*other != 0ns, other == column) << name;
    }
  }
}

GOROUTINE_TEST(waits, sleeps_that_the_scheduler_never_notices_are_system_calls) {
  const debug::wait_recorder recorder;
  weft::wait_group all;
  all.go({.name = "napper"}, [] {
    for (int round = 0; round != 20; ++round) std::this_thread::sleep_for(1ms), weft::sleep_for(100us);
  });
  all.wait();
  EXPECT_GE(named(recorder.report(), "napper").times.syscall, 14ms);
}

GOROUTINE_TEST(waits_solo, time_in_a_queue_or_suspended_is_runnable) {
  const debug::wait_recorder recorder;
  weft::wait_group all;
  for (int index = 0; index != 4; ++index) {
    all.go({.name = "worker"}, [] {
      for (int round = 0; round != 20; ++round) spin_for(200us), weft::yield();
    });
  }
  all.wait();
  const wait_times times = named(recorder.report(), "worker").times;
  EXPECT_GE(times.running + times.syscall, 15ms);
  EXPECT_GE(times.runnable, 15ms);

  if (under_tsan) return;  // which defers the signal that suspends
  std::atomic<bool> stop = false;
  for (int index = 0; index != 2; ++index) all.go({.name = "hog"}, [&] { spin_until(stop); });
  EXPECT_TRUE(eventually([&] { return named(recorder.report(), "hog").times.runnable > 60ms; }));
  stop = true;
  all.wait();
}

GOROUTINE_TEST(waits, a_goroutine_from_before_counts_from_the_start_of_each_recording) {
  const weft::chan<int> gate;
  std::atomic<std::uint64_t> id = 0;
  weft::wait_group all;
  all.go({.name = "early"}, [&] { id = weft::goroutine_id(), gate.recv(); });
  EXPECT_TRUE(eventually([&] { return dumped_status(id) == "chan receive"; }));
  for (int round = 0; round != 2; ++round) {
    const debug::wait_recorder recorder;
    static_cast<void>(debug::wait_recorder{});  // its end does not end the count
    weft::sleep_for(5ms);
    const debug::wait_report report = recorder.report();
    const auto found = std::ranges::find(report.goroutines, id.load(), &debug::goroutine_waits::id);
    ASSERT_NE(found, report.goroutines.end());
    EXPECT_EQ(found->name, "early");
    EXPECT_GE(found->times.channel, 4ms);
    EXPECT_EQ(found->times.total(), found->times.channel);
    EXPECT_LE(found->times.total(), report.length);
  }
  gate.close();
  all.wait();
}

TEST_F(waits, a_goroutine_that_ends_during_a_report_is_counted_once) {
  constexpr std::uint64_t count = scaled(3000, 500, 100);
  const debug::wait_recorder recorder;
  weft::semaphore gate{0};
  weft::wait_group all;
  for (std::uint64_t index = 0; index != count; ++index) all.go({.name = "brief"}, [&] { gate.acquire(); });
  auto opener = weft::async([&] {
    for (std::uint64_t index = 0; index != count; ++index) gate.release(), spin_for(5us), weft::yield();
  });
  for (debug::named_waits sum; sum.ended != count;) {
    const debug::named_waits next = named(recorder.report(), "brief");
    EXPECT_EQ(next.alive + next.ended, count);
    EXPECT_GE(next.times.total(), sum.times.total());
    if (HasFailure()) break;
    sum = next;
  }
  opener.get();
  all.wait();
}

GOROUTINE_TEST(waits_solo, names_are_bounded_in_number_and_length_and_stay_text) {
  const debug::wait_recorder recorder;
  const std::string stem(debug::longest_name - 1, 'n');
  weft::wait_group all;
  all.go({.name = stem + "é and more"}, [] {});
  all.go({.name = "two\nlines"}, [] {});
  for (std::size_t index = 0; index != debug::most_names + 48; ++index) {
    all.go({.name = "name " + std::to_string(index)}, [] {});
    all.wait();
  }
  const debug::wait_report report = recorder.report();
  EXPECT_EQ(report.names.size(), debug::most_names + 2);
  const debug::named_waits rest = named(report, debug::other_names);
  EXPECT_EQ(rest.alive + rest.ended, 50);
  EXPECT_EQ(named(report, stem).ended, 1);
  EXPECT_THAT(to_string(report), HasSubstr("  two\\x0alines\n"));
}

}  // namespace
}  // namespace weft_test
