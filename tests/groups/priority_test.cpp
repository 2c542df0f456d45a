// Priorities: the choice of a class on a fake clock, then the real scheduler.
#include <cmath>

#include "sched/priority_turns.hpp"
#include "support/harness.hpp"

namespace weft_test {
namespace {

using weft::priority;
using weft::os::microsecond;
using weft::os::millisecond;
using weft::os::nanos;
using weft::sched::by_priority;
using weft::sched::priority_turns;

constexpr by_priority<bool> everyone{{true, true, true}};

TEST(priority_turns_solo, the_highest_class_that_waits_goes_first) {
  const std::vector<std::pair<by_priority<bool>, priority>> table{
      {{{false, false, false}}, priority::normal},
      {{{false, false, true}}, priority::batch},
      {{{false, true, true}}, priority::normal},
      {{{true, false, true}}, priority::urgent},
      {everyone, priority::urgent},
  };
  for (const auto& [waits, expected] : table) EXPECT_EQ(priority_turns{}.choose(waits, millisecond, {}), expected);
}

// Ten seconds in which everyone waits, and each goroutine of a class runs for the given time.
by_priority<double> shares_served(const by_priority<nanos>& runs, const weft::priority_shares& shares) {
  constexpr nanos length = 10'000 * millisecond;
  priority_turns turns;
  by_priority<double> served;
  for (nanos now = 1; now < length;) {
    const priority chosen = turns.choose(everyone, now, shares);
    now += runs[chosen];
    served[chosen] += static_cast<double>(runs[chosen]) / length;
  }
  return served;
}

TEST(priority_turns_solo, each_class_gets_its_share_whatever_the_length_of_its_goroutines) {
  for (const nanos batch_run : {20 * microsecond, millisecond, 10 * millisecond}) {
    const by_priority<double> usual = shares_served({{50 * microsecond, 50 * microsecond, batch_run}}, {});
    EXPECT_NEAR(usual[priority::normal], 0.1, 0.01);
    EXPECT_NEAR(usual[priority::batch], 0.05, 0.01);
  }
  EXPECT_NEAR(shares_served({{50'000, 50'000, 50'000}}, {.batch = 0.25})[priority::batch], 0.25, 0.02);
}

TEST(priority_turns_solo, a_class_that_comes_back_after_a_pause_has_saved_up_no_turn) {
  priority_turns turns;
  EXPECT_EQ(turns.choose({{false, true, true}}, millisecond, {}), priority::normal);
  EXPECT_EQ(turns.choose({{false, true, false}}, 500 * millisecond, {}), priority::normal);
  EXPECT_EQ(turns.choose({{false, true, true}}, 501 * millisecond, {}), priority::normal);
}

// So that a stall of the machine does not earn a lower class its turn in the middle of a test of order.
class strict_priorities : public one_processor_test {
 protected:
  void TearDown() override {
    weft::set_priority_shares(before_);
    one_processor_test::TearDown();
  }

 private:
  weft::priority_shares before_ = weft::set_priority_shares({.normal = 0.001, .batch = 0.001});
};

using priority_order_solo = strict_priorities;
using priorities = runtime_test;

class order_log {
 public:
  void add(char letter) {
    const std::lock_guard lock{mutex_};
    text_ += letter;
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::mutex mutex_;
  std::string text_;
};

constexpr std::array lowest_first{std::pair{priority::batch, 'b'}, std::pair{priority::normal, 'n'},
                                  std::pair{priority::urgent, 'u'}};

GOROUTINE_TEST(priority_order_solo, new_goroutines_run_by_class) {
  weft::set_priority(priority::urgent);
  order_log order;
  weft::wait_group group;
  for (int round = 0; round < 3; ++round) {
    for (const auto& [level, letter] : lowest_first) group.go({.priority = level}, [&, letter] { order.add(letter); });
  }
  group.wait();
  EXPECT_EQ(order.text(), "uuunnnbbb");
}

GOROUTINE_TEST(priority_order_solo, a_class_keeps_the_order_of_arrival_from_many_threads) {
  weft::set_max_procs(64);
  weft::set_max_procs(1);
  weft::set_priority(priority::urgent);
  order_log order;
  weft::wait_group group;
  // Each thread outlives the next, so that no two are the same to the runtime.
  const std::function<void(char)> arrive = [&](char letter) {
    group.go({.priority = priority::batch}, [&, letter] { order.add(letter); });
    if (letter != 'z') std::jthread{arrive, static_cast<char>(letter + 1)}.join();
  };
  std::atomic<bool> all_arrived = false;
  const std::jthread first{[&] {
    arrive('a');
    all_arrived = true;
  }};
  while (!all_arrived) weft::yield();
  group.wait();
  EXPECT_EQ(order.text(), "abcdefghijklmnopqrstuvwxyz");
}

GOROUTINE_TEST(priority_order_solo, woken_goroutines_run_by_class) {
  order_log order;
  weft::wait_group parked;
  weft::wait_group group;
  const weft::chan<int> gate;
  parked.add(3);
  for (const auto& [level, letter] : lowest_first) {
    group.go({.priority = level}, [&, letter] {
      parked.done();
      gate.recv();
      order.add(letter);
    });
  }
  parked.wait();
  weft::set_priority(priority::batch);  // behind all three, so that they have parked
  weft::set_priority(priority::urgent);
  gate.close();
  group.wait();
  EXPECT_EQ(order.text(), "unb");
}

GOROUTINE_TEST(priority_order_solo, a_timer_does_not_lift_batch_work_over_normal_work) {
  std::atomic<int> normal_steps = 0;
  weft::wait_group asleep;
  asleep.add(1);
  auto sleeper = weft::async({.priority = priority::batch}, [&] {
    asleep.done();
    weft::sleep_for(5ms);
    return normal_steps.load();
  });
  asleep.wait();
  weft::set_priority(priority::batch);
  weft::set_priority(priority::normal);
  for (; normal_steps < 20; ++normal_steps) {
    spin_for(500us);
    weft::yield();
  }
  EXPECT_THAT(sleeper.get(), testing::AnyOf(0, 20));
}

GOROUTINE_TEST(priority_order_solo, urgent_work_passes_every_queued_loop) {
  constexpr int hog_count = 200;
  std::atomic<bool> stop = false;
  std::atomic<int> started = 0;
  weft::wait_group hogs;
  for (int i = 0; i < hog_count; ++i) {
    hogs.go([&] {
      ++started;
      spin_until(stop);
    });
  }
  const std::jthread caller{[&] {
    EXPECT_TRUE(eventually([&] { return started > 0; }));
    for (int i = 0; i < 10; ++i)
      EXPECT_LT(weft::run({.priority = priority::urgent}, [&] { return +started; }), hog_count);
    stop = true;
  }};
  hogs.wait();
}

GOROUTINE_TEST(priority_order_solo, a_batch_goroutine_that_a_mutex_wakes_goes_before_other_batch_work) {
  weft::mutex mutex;
  order_log order;
  weft::wait_group group;
  const auto contend = [&](priority level, char letter) {
    group.go({.priority = level}, [&, letter] {
      const std::lock_guard lock{mutex};
      order.add(letter);
    });
    weft::run({.priority = priority::batch}, [] {});  // by then it has parked
  };
  mutex.lock();
  contend(priority::batch, 'b');
  contend(priority::urgent, 'u');
  weft::set_priority(priority::urgent);
  group.go({.priority = priority::batch}, [&] { order.add('-'); });
  mutex.unlock();
  group.wait();
  EXPECT_EQ(order.text(), "bu-");
}

void expect_progress_beside(priority flood, const std::function<void()>& step) {
  std::atomic<bool> stop = false;
  weft::wait_group hogs;
  for (int i = 0; i < 2 * weft::max_procs(); ++i) {
    hogs.go({.priority = flood}, [&] {
      while (!stop) step();
    });
  }
  weft::run({.priority = priority::batch}, [&] {
    for (int i = 0; i < 3; ++i) weft::yield();
    stop = true;
  });
  hogs.wait();
}

GOROUTINE_TEST(priorities, batch_work_never_starves) {
  for (const priority flood : {priority::urgent, priority::normal}) {
    expect_progress_beside(flood, [] { weft::yield(); });
    expect_progress_beside(flood, [] {});
  }
}

GOROUTINE_TEST(priorities, batch_work_uses_every_idle_processor) {
  std::atomic<int> arrived = 0;
  weft::wait_group group;
  for (int i = 0; i < weft::max_procs(); ++i) {
    group.go({.priority = priority::batch}, [&] {
      for (++arrived; arrived < weft::max_procs();) std::this_thread::yield();
    });
  }
  group.wait();
  EXPECT_EQ(arrived, weft::max_procs());
}

GOROUTINE_TEST(priorities, a_priority_stays_across_waits_and_is_not_inherited) {
  EXPECT_EQ(weft::set_priority(priority::batch), priority::normal);
  weft::sleep_for(1ms);
  const weft::os_thread_lock locked;
  weft::yield();
  EXPECT_EQ(weft::run(weft::goroutine_priority), priority::normal);
  EXPECT_EQ(weft::run({.priority = priority::urgent}, weft::goroutine_priority), priority::urgent);
  EXPECT_EQ(weft::goroutine_priority(), priority::batch);
}

TEST_F(priorities, impossible_settings_are_refused_and_change_nothing) {
  EXPECT_EQ(weft::set_priority(priority::urgent), priority::normal);
  EXPECT_EQ(weft::goroutine_priority(), priority::normal);
  EXPECT_MISUSE(weft::set_priority_shares({.normal = 0.2, .batch = 0}));
  EXPECT_MISUSE(weft::set_priority_shares({.normal = std::nan("")}));
  EXPECT_MISUSE(weft::set_priority_shares({.normal = 0.5, .batch = 0.5}));
  EXPECT_EQ(weft::set_priority_shares({}).normal, 0.1);
}

}  // namespace
}  // namespace weft_test
