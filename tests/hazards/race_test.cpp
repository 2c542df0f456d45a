// What ThreadSanitizer sees of goroutines that share a thread: each way to synchronise orders them, and nothing else
// does. In other builds the first test only checks that the write is seen.
#include <mutex>
#include <shared_mutex>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using races_solo = one_processor_test;

// One goroutine writes and then calls `signal`; the other calls `await` and then reads.
struct ordering {
  std::function<void()> signal;
  std::function<void()> await;
};

// A relaxed flag makes sure of the order in time, and tells the sanitizer nothing.
int write_then_read(const ordering& between) {
  int shared = 0;
  int seen = 0;
  std::atomic<bool> written = false;
  in_parallel(2, [&](int side) {
    if (side == 0) {
      shared = 1;
      written.store(true, std::memory_order_relaxed);
      between.signal();
    } else {
      while (!written.load(std::memory_order_relaxed)) weft::yield();
      between.await();
      seen = shared;
    }
  });
  return seen;
}

GOROUTINE_TEST(races_solo, a_channel_or_a_lock_orders_goroutines_and_nothing_is_reported) {
  const weft::chan<int> direct;
  const weft::chan<int> buffered{1};
  const weft::chan<int> closing;
  const weft::chan<int> full{1};
  const weft::context ctx = live_context();
  weft::mutex mutex;
  weft::shared_mutex shared_mutex;
  weft::semaphore semaphore{0};
  weft::wait_group group;
  full.send(0);
  mutex.lock();
  shared_mutex.lock();
  group.add(1);
  const std::vector<ordering> links{
      {[&] { direct.send(0); }, [&] { direct.recv(); }},
      {[&] { direct.recv(); }, [&] { direct.send(0); }},
      {[&] { buffered.send(0); }, [&] { buffered.recv(); }},
      {[&] { full.recv(); }, [&] { full.send(0); }},
      {[&] { weft::select(weft::on_send(direct, 0)); }, [&] { weft::select(weft::on_recv(direct)); }},
      {[&] { closing.close(); }, [&] { closing.recv(); }},
      {[&] { mutex.unlock(); }, [&] { const std::lock_guard lock{mutex}; }},
      {[&] { shared_mutex.unlock(); }, [&] { const std::shared_lock lock{shared_mutex}; }},
      {[&] { semaphore.release(); }, [&] { semaphore.acquire(); }},
      {[&] { group.done(); }, [&] { group.wait(); }},
      {[&] { ctx.cancel(); }, [&] { EXPECT_TRUE(ctx.wait()); }},
  };
  for (const ordering& each : links) EXPECT_EQ(write_then_read(each), 1);  // a report fails the process as it exits
}

[[noreturn]] void exit_after(const ordering& between) {
  weft::run([&] { write_then_read(between); });
  std::exit(0);  // NOLINT(concurrency-mt-unsafe): the sanitizer sets the status in an exit handler
}

TEST_F(races_solo, the_scheduler_and_unrelated_objects_order_nothing) {
  if (!under_tsan) GTEST_SKIP() << "needs TSan";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto sleep = [] { weft::sleep_for(1ms); };
  const auto start_one = [] { weft::async([] {}).get(); };
  const std::array<weft::chan<int>, 2> channels{weft::chan<int>{1}, weft::chan<int>{1}};
  std::array<weft::mutex, 2> mutexes;
  const auto use_own = [&](std::size_t side) {
    const std::lock_guard lock{mutexes.at(side)};
    channels.at(side).send(0);
    channels.at(side).recv();
  };
  const std::vector<ordering> links{{sleep, sleep}, {start_one, start_one}, {[&] { use_own(0); }, [&] { use_own(1); }}};
  for (const ordering& each : links) EXPECT_DEATH(exit_after(each), "data race");
}

}  // namespace
}  // namespace weft_test
