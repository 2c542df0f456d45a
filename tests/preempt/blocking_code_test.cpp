// Unmodified code that computes or blocks holds up nobody, and sees no EINTR.
#include <poll.h>
#include <sqlite3.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <latch>
#include <mutex>
#include <random>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using preemption = runtime_test;
using preemption_solo = one_processor_test;

// Runs `work`, which makes no weft call for some hundreds of milliseconds, beside a goroutine that reads a ticker.
// Without preemption that goroutine would get no tick at all.
void expect_ticker_keeps_time(const std::function<void()>& work) {
  constexpr auto period = 5ms;
  std::atomic<long> ticks = 0;
  auto context = live_context();
  const peer reader{[&] {
    const weft::ticker ticker{period};
    while (ticker.channel().recv(context)) ++ticks;
  }};
  EXPECT_TRUE(eventually([&] { return ticks > 0; }));
  const long before = ticks;
  const auto start = steady_clock::now();
  work();
  const long seen = ticks - before;
  const long due = (steady_clock::now() - start) / period;
  context.cancel();
  EXPECT_GT(seen, due / 4) << "of " << due;
}

GOROUTINE_TEST(preemption_solo, a_ticker_keeps_time_beside_a_long_sqlite_query) {
  sqlite3* database = nullptr;
  ASSERT_EQ(sqlite3_open(":memory:", &database), SQLITE_OK);
  constexpr long rows = scaled(3'000'000, 1'000'000, 500'000);
  sqlite3_stmt* query = nullptr;
  ASSERT_EQ(sqlite3_prepare_v2(database,
                               "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
                               "SELECT sum(i) FROM n",
                               -1, &query, nullptr),
            SQLITE_OK);
  sqlite3_bind_int64(query, 1, rows);
  expect_ticker_keeps_time([&] { EXPECT_EQ(sqlite3_step(query), SQLITE_ROW); });
  EXPECT_EQ(sqlite3_column_int64(query, 0), rows * (rows + 1) / 2);
  sqlite3_finalize(query);
  sqlite3_close(database);
}

GOROUTINE_TEST(preemption_solo, a_ticker_keeps_time_beside_zlib_on_a_large_buffer) {
  std::vector<Bytef> original(std::size_t{8} << 20);
  std::ranges::generate(original, [random = std::minstd_rand{}]() mutable { return random() % 16; });
  uLongf packed_size = compressBound(original.size());
  std::vector<Bytef> packed(packed_size);
  expect_ticker_keeps_time(
      [&] { EXPECT_EQ(compress(packed.data(), &packed_size, original.data(), original.size()), Z_OK); });
  uLongf size = original.size();
  std::vector<Bytef> unpacked(size);
  EXPECT_EQ(uncompress(unpacked.data(), &size, packed.data(), packed_size), Z_OK);
  EXPECT_TRUE(unpacked == original);
}

GOROUTINE_TEST(preemption_solo, a_ticker_keeps_time_beside_a_sleeping_thread) {
  expect_ticker_keeps_time([] { std::this_thread::sleep_for(300ms); });
}

GOROUTINE_TEST(preemption_solo, a_ticker_keeps_time_beside_a_locked_spinner) {
  const weft::os_thread_lock lock;
  expect_ticker_keeps_time([] { spin_for(300ms); });
}

GOROUTINE_TEST(preemption_solo, a_ticker_keeps_time_beside_a_wait_for_a_std_mutex) {
  std::mutex mutex;
  const parked_peer holder{[&] {
    const weft::os_thread_lock same_thread;
    const std::lock_guard lock{mutex};
    weft::sleep_for(300ms);
  }};
  expect_ticker_keeps_time([&] { const std::lock_guard lock{mutex}; });
}

GOROUTINE_TEST(preemption_solo, a_ticker_keeps_time_beside_a_std_condition_variable) {
  std::mutex mutex;
  std::condition_variable condition;
  bool ready = false;
  const peer notifier{[&] {
    weft::sleep_for(300ms);
    const std::lock_guard lock{mutex};
    ready = true;
    condition.notify_one();
  }};
  expect_ticker_keeps_time([&] {
    std::unique_lock lock{mutex};
    condition.wait(lock, [&] { return ready; });
  });
}

GOROUTINE_TEST(preemption_solo, a_std_mutex_may_be_held_across_a_sleep) {
  std::mutex mutex;
  int finished = 0;
  in_parallel(4, [&](int /*worker*/) {
    const std::lock_guard lock{mutex};
    weft::sleep_for(5ms);
    ++finished;
  });
  EXPECT_EQ(finished, 4);
}

GOROUTINE_TEST(preemption_solo, the_initialiser_of_a_static_may_wait_while_another_goroutine_reaches_it) {
  const weft::chan<int> source{1};
  std::atomic<int> arrived = 0;
  in_parallel(3, [&](int worker) {
    if (worker == 0) {
      EXPECT_TRUE(eventually([&] { return arrived == 2; }));
      source.send(42);
      return;
    }
    ++arrived;
    static const std::optional<int> value = source.recv();
    EXPECT_EQ(value, 42);
  });
}

GOROUTINE_TEST(preemption_solo, a_blocked_read_hands_its_processor_to_the_writer) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const std::uint64_t before = weft::debug::stats().handoffs;
  const peer writer{[&] {
    weft::sleep_for(20ms);
    EXPECT_EQ(write(ends[1], "x", 1), 1);
    close(ends[1]);
  }};
  std::array<char, 2> bytes{};
  EXPECT_EQ(read(ends[0], bytes.data(), 2), 1);
  EXPECT_EQ(read(ends[0], bytes.data(), 2), 0);
  close(ends[0]);
  EXPECT_GT(weft::debug::stats().handoffs, before);
}

GOROUTINE_TEST(preemption_solo, spinners_are_suspended_so_that_they_use_about_one_core) {
  if (under_tsan) GTEST_SKIP() << "TSan defers signals, so threads are not suspended";
  const std::uint64_t before = weft::debug::stats().preemptions;
  const std::clock_t cpu_start = std::clock();
  const auto start = steady_clock::now();
  in_parallel(4, [](int /*spinner*/) { spin_for(500ms); });
  const std::chrono::duration<double> cpu{static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC};
  EXPECT_LT(cpu / (steady_clock::now() - start), 1.6);
  EXPECT_GT(weft::debug::stats().preemptions, before);
}

GOROUTINE_TEST(preemption, spinners_that_wait_for_each_other_all_start_and_keep_their_threads) {
  const int count = weft::max_procs() + 12;
  std::atomic<int> arrived = 0;
  std::atomic<bool> all_here = false;
  in_parallel(count, [&](int worker) {
    const pid_t thread = gettid();
    errno = worker;
    if (++arrived == count) all_here = true;
    spin_until(all_here);
    EXPECT_EQ(errno, worker);
    EXPECT_EQ(gettid(), thread);
  });
}

GOROUTINE_TEST(preemption, hundreds_can_block_at_once_with_and_without_the_hint) {
  constexpr int count = scaled(200, 100, 50);
  std::latch all_blocked{count};
  std::atomic<int> finished = 0;
  in_parallel(count, [&](int worker) {
    const auto block = [&] { all_blocked.arrive_and_wait(); };
    worker % 2 == 0 ? block() : weft::blocking(block);
    weft::yield();
    ++finished;
  });
  EXPECT_EQ(finished, count);
}

GOROUTINE_TEST(preemption, a_loop_of_weft_calls_that_never_wait_lets_others_run) {
  std::atomic<bool> stop = false;
  const int loops = weft::max_procs();
  in_parallel(loops + 1, [&](int worker) {
    const weft::chan<int> own{1};
    if (worker == loops) {
      weft::sleep_for(5ms);
      stop = true;
    }
    while (!stop) {
      own.send(worker);
      ASSERT_EQ(own.recv(), worker);
    }
  });
}

// poll and nanosleep are not restarted after a signal handler, whatever its flags.
GOROUTINE_TEST(preemption, causes_no_eintr) {
  in_parallel(weft::max_procs() + 2, [](int worker) {
    for (const auto end = steady_clock::now() + 300ms; steady_clock::now() < end;) {
      spin_for(worker % 2 == 0 ? 11ms : 200us);
      const timespec pause{.tv_sec = 0, .tv_nsec = 20'000};
      ASSERT_EQ(nanosleep(&pause, nullptr), 0);
      ASSERT_EQ(ppoll(nullptr, 0, &pause, nullptr), 0);
    }
  });
}

TEST_F(preemption_solo, set_max_threads_returns_the_old_cap_and_only_reads_below_one) {
  EXPECT_EQ(weft::set_max_threads(0), 10'000);
  EXPECT_EQ(weft::set_max_threads(5000), 10'000);
  EXPECT_EQ(weft::set_max_threads(-1), 5000);
  EXPECT_EQ(weft::set_max_threads(10'000), 5000);
}

TEST_F(preemption_solo, reaching_the_thread_cap_warns_once_and_goes_on) {
  EXPECT_TRUE(warned_once(run_scenario("thread_cap", {"WEFT_MAXPROCS=2"}), "thread"));
}

TEST_F(preemption_solo, a_thread_refused_by_the_system_warns_once_and_goes_on) {
  EXPECT_TRUE(warned_once(run_scenario("threads_refused", {"WEFT_MAXPROCS=2"}), "thread"));
}

GOROUTINE_TEST(preemption_solo, without_the_signal_one_that_has_lost_its_processor_stops_in_any_call) {
  struct sigaction ignored{};
  ignored.sa_handler = SIG_IGN;
  struct sigaction wefts{};
  ASSERT_EQ(sigaction(SIGURG, &ignored, &wefts), 0);
  const auto restore = on_destruction([&] { sigaction(SIGURG, &wefts, nullptr); });
  weft::set_max_procs(1);
  std::atomic<bool> is_back = false;
  std::atomic<bool> stop = false;
  const peer caller{[&] {
    const weft::chan<int> unread;
    std::this_thread::sleep_for(50ms);
    is_back = true;
    while (!stop) std::ignore = unread.try_send(1);
  }};
  while (!is_back) weft::yield();
  const std::uint64_t before = weft::debug::stats().preemptions;
  const auto give_up = steady_clock::now() + patience;
  while (weft::debug::stats().preemptions < before + 10 && steady_clock::now() < give_up) weft::yield();
  EXPECT_LT(steady_clock::now(), give_up);
  stop = true;
}

TEST_F(preemption_solo, threads_go_back_after_a_burst_and_the_idle_process_sleeps) {
  EXPECT_TRUE(clean(run_scenario("thread_burst_then_idle", {"WEFT_MAXPROCS=4"})));
}

}  // namespace
}  // namespace weft_test
