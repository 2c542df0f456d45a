// The scheduler's progress: nobody starves, no wake-up is lost, and processors come and go under load.
#include <algorithm>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using scheduling = runtime_test;
using scheduling_solo = runtime_test;

// Keeps every processor busy with pairs of goroutines that wake each other, for as long as it lives.
class turn_takers {
 public:
  turn_takers() {
    for (int i = 0; i < weft::max_procs(); ++i) {
      const weft::chan<int> ball;
      players_.go([this, ball] {
        while (!stop_) ball.send(1);
        ball.close();
      });
      players_.go([ball] {
        while (ball.recv()) {
        }
      });
    }
  }

  ~turn_takers() {
    stop_ = true;
    players_.wait();
  }

 private:
  std::atomic<bool> stop_ = false;
  weft::wait_group players_;
};

ANY_CALLER_TEST(scheduling, pairs_that_take_turns_starve_neither_goroutines_nor_timers) {
  const turn_takers load;
  std::atomic<int> finished = 0;
  in_parallel(20, [&](int /*worker*/) {
    weft::yield();
    weft::sleep_for(1ms);
    ++finished;
  });
  EXPECT_EQ(finished, 20);
}

using run_order_solo = one_processor_test;

// Either may be moved behind the other if the slice ends between them, so it counts many.
GOROUTINE_TEST(run_order_solo, a_new_goroutine_does_not_overtake_one_that_was_just_woken) {
  int overtaken = 0;
  for (int round = 0; round < 20; ++round) {
    const weft::chan<int> gate;
    const weft::chan<char> order{2};
    const parked_peer woken{[&] {
      gate.recv();
      order.send('w');
    }};
    gate.close();
    weft::go([order] { order.send('n'); });
    overtaken += order.recv() == 'n' ? 1 : 0;
    order.recv();
  }
  EXPECT_LT(overtaken, 10);
}

// Every turn passes the processor from thread to thread, and no timer ever interrupts that.
TEST_F(scheduling, a_pair_with_a_locked_goroutine_starves_nobody) {
  const weft::chan<int> ball;
  std::atomic<bool> stop = false;
  std::atomic<int> turns = 0;
  weft::wait_group players;
  players.go([&] {
    const weft::os_thread_lock lock;
    while (!stop) ball.send(1);
    ball.close();
  });
  players.go([&] {
    while (ball.recv()) ++turns;
  });
  while (turns < 100) std::this_thread::yield();
  auto stopper = weft::async([&] { stop = true; });
  EXPECT_TRUE(stopper.wait(weft::with_timeout({}, 30s)));
  stop = true;
  players.wait();
}

// The sanitizers see what goes wrong here.
GOROUTINE_TEST(scheduling, a_waker_may_destroy_what_the_woken_goroutine_was_using) {
  weft::wait_group group;
  for (int round = 0; round < scaled(5000, 5000, 300); ++round) {
    const weft::chan<int> first;
    const weft::chan<int> second;
    group.go([&] { weft::select(weft::on_recv(first), weft::on_recv(second)); });
    while (!first.try_send(1)) weft::yield();
    const weft::context context = live_context();
    group.go([&] { context.cancel(); });
    while (!context.err()) weft::yield();
    EXPECT_EQ(context.err(), std::errc::operation_canceled);
  }
  group.wait();
}

GOROUTINE_TEST(scheduling, a_loop_of_calls_that_never_wait_gives_way_without_changing_thread) {
  std::atomic<bool> stop = false;
  weft::wait_group group;
  for (int i = 0; i < weft::max_procs() + 1; ++i) {
    group.go([&] {
      const pid_t thread = gettid();
      for (const weft::chan<int> empty; !stop;) empty.try_recv();
      EXPECT_EQ(gettid(), thread);
    });
  }
  for (int turn = 0; turn < 3; ++turn) weft::yield();
  stop = true;
  group.wait();
}

void respawn_until(const std::atomic<bool>& stop, weft::wait_group& group) {
  if (!stop) group.go([&] { respawn_until(stop, group); });
}

GOROUTINE_TEST(scheduling, endless_chains_of_new_goroutines_starve_none_of_thousands_queued) {
  constexpr int count = scaled(5000, 5000, 500);
  std::atomic<bool> stop = false;
  std::atomic<int> finished = 0;
  weft::wait_group group;
  for (int i = 0; i < count; ++i) {
    group.go([&] {
      weft::yield();
      if (++finished == count) stop = true;
    });
  }
  for (int i = 0; i < weft::max_procs(); ++i) respawn_until(stop, group);
  group.wait();
  EXPECT_EQ(finished, count);
}

ANY_CALLER_TEST(scheduling, thousands_that_yield_all_get_a_turn) {
  constexpr int count = scaled(5000, 2000, 300);
  std::atomic<int> arrived = 0;
  in_parallel(count, [&](int /*worker*/) {
    ++arrived;
    while (arrived < count) weft::yield();
  });
  EXPECT_EQ(arrived, count);
}

long sum_of_tree(long first, long size) {
  if (size == 1) return first;
  auto left = weft::async([=] { return sum_of_tree(first, size / 2); });
  const long right = sum_of_tree(first + (size / 2), size - (size / 2));
  return left.get() + right;
}

GOROUTINE_TEST(scheduling, a_tree_of_goroutines_runs_each_once_and_is_counted) {
  constexpr long size = scaled(100'000, 8000, 800);
  const auto before = weft::debug::stats();
  EXPECT_EQ(sum_of_tree(0, size), size * (size - 1) / 2);
  const auto after = weft::debug::stats();
  EXPECT_EQ(after.goroutines_started - before.goroutines_started, std::uint64_t{size - 1});
  EXPECT_GT(after.switches, before.switches);
  EXPECT_GE(after.threads_created, after.threads);
  EXPECT_GE(after.threads, 1U);
}

ANY_CALLER_TEST(scheduling, set_max_procs_returns_the_old_value_and_only_reads_below_one) {
  const int original = weft::max_procs();
  EXPECT_EQ(weft::set_max_procs(0), original);
  EXPECT_EQ(weft::set_max_procs(-3), original);
  EXPECT_MISUSE(weft::set_max_procs(1025));
  EXPECT_EQ(weft::set_max_procs(original + 1), original);
  EXPECT_EQ(weft::max_procs(), original + 1);
}

ANY_CALLER_TEST(scheduling, resizing_under_load_loses_no_goroutine_and_no_timer) {
  const turn_takers load;
  std::atomic<int> finished = 0;
  peer work{[&] {
    in_parallel(200, [&](int i) {
      for (int round = 0; round < 5; ++round) weft::sleep_for(20us * i);
      ++finished;
    });
  }};
  for (int i = 0; !work.finished(); ++i) {
    weft::set_max_procs(1 + (i * 5 % 8));
    weft::sleep_for(200us);
  }
  EXPECT_EQ(finished, 200);
}

GOROUTINE_TEST(scheduling, timers_of_a_removed_processor_still_fire) {
  weft::set_max_procs(8);
  std::atomic<int> asleep = 0;
  std::atomic<int> woken = 0;
  in_parallel(32, [&](int /*worker*/) {
    spin_for(200us);
    if (++asleep == 32) weft::set_max_procs(1);
    weft::sleep_for(30ms);
    ++woken;
  });
  EXPECT_EQ(woken, 32);
}

// Preemption would start it after a slice of 10 ms, so the best of several tries tells the two apart.
GOROUTINE_TEST(scheduling_solo, an_idle_processor_takes_a_goroutine_whose_waker_goes_on_computing) {
  weft::set_max_procs(2);
  auto best = steady_clock::duration::max();
  for (int i = 0; i < 20; ++i) {
    const weft::chan<weft::time_point> wake;
    std::atomic<bool> started = false;
    const parked_peer woken{[&] {
      const auto sent = wake.recv().value_or(weft::time_point{});
      best = std::min(best, steady_clock::now() - sent);
      started = true;
    }};
    wake.send(steady_clock::now());
    spin_until(started);
  }
  EXPECT_LT(best / 1us, 5000);
}

GOROUTINE_TEST(scheduling_solo, idle_processors_steal) {
  weft::set_max_procs(4);
  const std::uint64_t before = weft::debug::stats().steals;
  EXPECT_TRUE(eventually([&] {
    in_parallel(100, [](int /*worker*/) { spin_for(100us); });
    return weft::debug::stats().steals > before;
  }));
}

// The sender awaits each answer, then pauses for a varying time, so that its sends sweep over the worker's way
// from running through spinning to sleep. A lost wake-up is a hang.
TEST_F(scheduling_solo, no_wake_up_from_a_plain_thread_is_lost) {
  constexpr int count = scaled(1'000'000, 100'000, 50'000);
  weft::set_max_procs(2);
  const weft::chan<int> channel{1};
  milestone answered;
  auto receiver = weft::async([&] {
    int received = 0;
    for (const int value : channel) {
      ++received;
      answered.reach(value);
    }
    return received;
  });
  for (int i = 1; i <= count; ++i) {
    channel.send(i);
    answered.await(i);
    spin_for(i % 32 == 0 ? 1us * (i / 32 % 150) : 1ns * (i % 1000));
  }
  channel.close();
  EXPECT_EQ(receiver.get(), count);
}

}  // namespace
}  // namespace weft_test
