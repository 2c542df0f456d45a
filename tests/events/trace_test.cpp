// Timelines and the flight recorder.
#include <weft/debug/snapshot.hpp>
#include <weft/debug/trace.hpp>

#include "events/decoded_trace.hpp"

namespace weft_test {
namespace {

namespace debug = weft::debug;
using testing::Contains;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

using timeline = runtime_test;
using timeline_solo = one_processor_test;
using group_timeline_solo = testing::Test;  // a group keeps its poller's descriptors

void run_named(std::string_view name, const std::function<void()>& body) {
  const weft::chan<int> done;
  weft::go({.name = name}, [done, &body] { body(), done.close(); });
  done.recv();
}

void yield_times(int count) {
  for (int round = 0; round != count; ++round) weft::yield();
}

GOROUTINE_TEST(timeline, has_a_track_for_each_p_and_an_arrow_from_waker_to_woken) {
  const debug::flight_recorder recorder{{.keep = 1h}};
  std::atomic<std::uint64_t> id = 0;
  const weft::chan<int> letters;
  weft::go({.name = "reader"}, [&, letters] { id = weft::goroutine_id(), letters.recv(), id = 0; });
  EXPECT_TRUE(eventually([&] { return dumped_status(id) == "chan receive"; }));
  const std::uint64_t reader = id;
  run_named("writer", [&] { letters.send(1); });
  EXPECT_TRUE(eventually([&] { return id == 0; }));

  const decoded_trace trace{recorder.trace()};
  for (int p = 0; p != weft::max_procs(); ++p) {
    EXPECT_THAT(trace.tracks, Contains(Pair(testing::_, "P" + std::to_string(p))));
  }
  std::vector<slice> runs = trace.find("P", "reader");
  std::erase_if(runs, [](const slice& each) { return !each.arrow_from; });
  ASSERT_THAT(runs, SizeIs(2));
  EXPECT_EQ(runs[1].arguments.at("goroutine"), reader);
  EXPECT_EQ(trace.slices[*runs[0].arrow_from].name, "go");
  const slice& wake = trace.slices[*runs[1].arrow_from];
  EXPECT_EQ(wake.name, "wake from chan receive");
  // The writer may have lost its processor, if the machine is busy.
  EXPECT_TRUE(wake.track.starts_with("M") ||
              std::ranges::any_of(trace.find(wake.track, "writer"),
                                  [&](const slice& run) { return run.begin <= wake.begin && wake.begin <= run.end; }));
  EXPECT_THAT(trace.find("M", "running"), Not(IsEmpty()));
}

GOROUTINE_TEST(timeline_solo, shows_a_threads_whole_life) {
  weft::set_max_procs(2);
  const debug::flight_recorder recorder{{.keep = 1h}};
  // More blocked goroutines than there are threads, and each ends its thread.
  const int count = static_cast<int>(debug::snapshot().threads.size()) + 2;
  std::atomic<int> blocked = 0;
  in_parallel(count, [&](int) {
    weft::lock_os_thread();
    weft::blocking([&] {
      for (++blocked; blocked != count;) std::this_thread::sleep_for(1ms);
    });
  });
  EXPECT_TRUE(eventually([&] { return !decoded_trace{recorder.trace()}.find("M", "retired").empty(); }));
  in_parallel(100, [](int) { spin_for(50us); });

  const decoded_trace trace{recorder.trace()};
  for (const char* state : {"created", "running", "spinning", "system call", "parked"}) {
    EXPECT_THAT(trace.find("M", state), Not(IsEmpty())) << state;
  }
  EXPECT_GE(trace.find("P", "hand-off").size(), count);
}

GOROUTINE_TEST(timeline, shows_what_began_before_the_recording) {
  milestone release;
  auto blocked = weft::async([&] { release.await(1); });
  EXPECT_TRUE(eventually([] { return debug::snapshot().threads_in(debug::thread_state::syscall) == 1; }));
  std::string bytes;
  run_named("recorder", [&] { bytes = debug::record_trace(20ms).value(); });
  release.reach(1);
  blocked.get();

  const decoded_trace trace{bytes};
  EXPECT_TRUE(std::ranges::any_of(trace.find("M", "system call"), [&](const slice& each) {
    return each.begin == trace.slices.front().begin && each.end - each.begin >= 19'000'000;
  }));
  EXPECT_THAT(trace.find("P", "recorder"), Not(IsEmpty()));
}

GOROUTINE_TEST(timeline_solo, the_flight_recorder_forgets_by_age_and_by_size) {
  const debug::flight_recorder brief{{.keep = 100ms}};
  const debug::flight_recorder small{{.keep = 1h, .memory = debug::least_trace_memory}};
  run_named("old", [] {});
  weft::sleep_for(110ms);
  const std::string before_decoding = small.trace();  // waiting for the decoder makes events too
  EXPECT_THAT(decoded_trace{brief.trace()}.find("P", "old"), IsEmpty());
  EXPECT_THAT(decoded_trace{before_decoding}.find("P", "old"), Not(IsEmpty()));

  run_named("flood", [] { yield_times(20'000); });
  run_named("new", [] {});
  const decoded_trace trace{small.trace()};
  EXPECT_THAT(trace.find("P", "old"), IsEmpty());
  EXPECT_THAT(trace.find("P", "new"), Not(IsEmpty()));
  EXPECT_THAT(trace.find("P", "flood"), SizeIs(testing::AllOf(testing::Gt(100), testing::Lt(1024))));
  EXPECT_THAT(trace.find("", "earlier events did not fit in memory"), SizeIs(1));
}

TEST_F(timeline, stays_well_formed_when_it_is_read_while_being_overwritten) {
  const debug::flight_recorder recorder{{.memory = 2 * debug::least_trace_memory}};
  std::atomic<bool> stop = false;
  auto load = weft::async([&] {
    in_parallel(6, [&](int) {
      while (!stop) in_parallel(4, [](int) { yield_times(3); }), weft::blocking([] {});
    });
  });
  std::vector<std::string> traces(3);
  for (std::string& each : traces) {
    const debug::flight_recorder comes_and_goes;
    weft::sleep_for(10ms);
    each = recorder.trace();
  }
  stop = true;
  load.get();
  for (const std::string& each : traces) EXPECT_THAT(decoded_trace{each}.slices, Not(IsEmpty()));
}

GOROUTINE_TEST(group_timeline_solo, names_become_valid_text) {
  const debug::flight_recorder recorder{{.keep = 1h}};
  const weft::proc_group group{{.name = "side", .background = true}};
  group.run([] { run_named("a\xff\"b", [] {}); });
  const std::vector<slice> runs = decoded_trace{recorder.trace()}.find("P", R"(a\357\277\275\"b)");
  ASSERT_THAT(runs, Not(IsEmpty()));
  EXPECT_THAT(runs[0].track, testing::EndsWith(" (side)"));
}

ANY_CALLER_TEST(timeline_solo, writes_files_and_reports_what_stops_it) {
  const scratch_folder folder;
  const std::string path = folder.path("timeline");
  const auto expect_trace_in_file = [&] {
    EXPECT_THAT(decoded_trace{(std::ostringstream{} << std::ifstream{path}.rdbuf()).str()}.slices, Not(IsEmpty()));
    std::filesystem::remove(path);
  };
  EXPECT_TRUE(debug::write_trace(path, 1ms));
  expect_trace_in_file();
  EXPECT_TRUE(debug::flight_recorder{}.write(path));
  expect_trace_in_file();
  EXPECT_EQ(error_of(debug::write_trace(path + "/missing", 1h)), std::errc::no_such_file_or_directory);
  expect_gives_up([](const weft::context& ctx) { return error_of(debug::record_trace(ctx, 1h)); });
  EXPECT_MISUSE(debug::flight_recorder({.keep = -1s}));
  EXPECT_MISUSE(debug::flight_recorder({.memory = 100}));
}

GOROUTINE_TEST(timeline_solo, too_many_recordings_at_once_are_refused) {
  auto ctx = live_context();
  std::vector<std::unique_ptr<parked_peer>> others(debug::most_traces_at_once);
  for (auto& each : others) each = std::make_unique<parked_peer>([&] { EXPECT_FALSE(debug::record_trace(ctx, 1h)); });
  EXPECT_EQ(error_of(debug::record_trace(1h)), std::errc::device_or_resource_busy);
  ctx.cancel();
  others.clear();
  EXPECT_TRUE(debug::record_trace(0s));
}

}  // namespace
}  // namespace weft_test
