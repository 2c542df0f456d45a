// Which thread a goroutine runs on: calls that keep it, thread locks, pinning and the main thread.
#include <sched.h>

#include <csignal>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using thread_locks = runtime_test;

cpu_set_t affinity() {
  cpu_set_t mask;
  EXPECT_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
  return mask;
}

bool affinity_is(const cpu_set_t& expected) {
  const cpu_set_t mask = affinity();
  return CPU_EQUAL(&mask, &expected);
}

bool user_signal_is_blocked() {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, SIGUSR1) == 1;
}

void block_user_signal() {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &mask, nullptr);
}

// Each worker outlasts its slice, so it is asked to yield and is preempted among these calls.
GOROUTINE_TEST(thread_locks, calls_that_cannot_wait_never_move_their_caller) {
  in_parallel(weft::max_procs() + 1, [](int /*worker*/) {
    const pid_t thread = gettid();
    for (const auto end = steady_clock::now() + 40ms; steady_clock::now() < end;) {
      const weft::chan<int> channel{1};
      const auto mutex = std::make_shared<weft::mutex>();
      auto context = live_context();
      weft::wait_group group;
      std::ignore = mutex->try_lock();
      weft::go([=] {
        channel.recv();
        const std::lock_guard lock{*mutex};
        EXPECT_EQ(context.wait(), std::errc::operation_canceled);
      });
      group.add(1);
      spin_for(1ms);
      std::ignore = channel.try_send(1);
      channel.close();
      mutex->unlock();
      group.done();
      context.cancel();
      weft::timer{1h}.stop();
      ASSERT_EQ(gettid(), thread);
    }
  });
}

GOROUTINE_TEST(thread_locks, nest_and_a_surplus_unlock_does_nothing) {
  weft::unlock_os_thread();
  weft::lock_os_thread();
  {
    const weft::os_thread_lock inner;
    EXPECT_FALSE(change_thread(5));
  }
  EXPECT_FALSE(change_thread(5));
  weft::unlock_os_thread();
  EXPECT_TRUE(change_thread());
}

GOROUTINE_TEST(thread_locks, a_locked_thread_keeps_its_locals_and_runs_nobody_else) {
  static thread_local int mark = 0;
  in_parallel(4, [](int worker) {
    const weft::os_thread_lock lock;
    const pid_t thread = gettid();
    mark = worker;
    in_parallel(50, [&](int /*child*/) {
      weft::yield();
      EXPECT_NE(gettid(), thread);
    });
    weft::yield();
    weft::sleep_for(1ms);
    weft::blocking([] { std::this_thread::sleep_for(1ms); });
    EXPECT_EQ(gettid(), thread);
    EXPECT_EQ(mark, worker);
  });
}

GOROUTINE_TEST(thread_locks, two_locked_goroutines_take_turns) {
  const weft::chan<int> ball;
  in_parallel(2, [&](int side) {
    const weft::os_thread_lock lock;
    const pid_t thread = gettid();
    for (int i = 0; i < 2000; ++i) {
      if (i % 2 == side) {
        ball.send(i);
      } else {
        EXPECT_EQ(ball.recv(), i);
      }
    }
    EXPECT_EQ(gettid(), thread);
  });
}

TEST_F(thread_locks, a_goroutine_that_exits_locked_takes_its_thread_with_it) {
  for (int i = 0; i < 10; ++i) {
    const pid_t thread = weft::run([] {
      weft::lock_os_thread();
      return gettid();
    });
    EXPECT_TRUE(eventually([&] { return !std::filesystem::exists(task_directory(thread)); }));
  }
}

// Under TSan, the destructor must also be seen to follow the goroutine.
TEST_F(thread_locks, a_thread_that_ends_destroys_what_its_goroutine_left_in_a_thread_local) {
  static std::atomic<int> found = 0;
  found = 0;
  weft::go([] {
    weft::lock_os_thread();
    thread_local const auto reporter = on_destruction([left = std::make_shared<int>(7)] { found = *left; });
  });
  EXPECT_TRUE(eventually([] { return found == 7; }));
}

GOROUTINE_TEST(thread_locks, a_signal_mask_and_a_pin_stay_with_the_locked_thread_and_reach_no_other) {
  const cpu_set_t original = affinity();
  weft::lock_os_thread();
  block_user_signal();
  const int cpu = sched_getcpu();
  ASSERT_TRUE(weft::pin_to_cpu(cpu));
  in_parallel(30, [&](int /*child*/) {
    weft::blocking([] { std::this_thread::sleep_for(5ms); });
    EXPECT_FALSE(user_signal_is_blocked());
    EXPECT_TRUE(affinity_is(original));
  });
  const cpu_set_t pinned = affinity();
  EXPECT_EQ(CPU_COUNT(&pinned), 1);
  EXPECT_EQ(sched_getcpu(), cpu);
  EXPECT_TRUE(user_signal_is_blocked());
}

GOROUTINE_TEST(thread_locks, pinning_needs_the_lock_and_the_last_unlock_undoes_it) {
  const cpu_set_t original = affinity();
  EXPECT_MISUSE(weft::pin_to_cpu(0));
  weft::lock_os_thread();
  EXPECT_FALSE(weft::pin_to_cpu(1'000'000));
  EXPECT_TRUE(affinity_is(original));
  weft::lock_os_thread();
  EXPECT_TRUE(weft::pin_to_cpu(sched_getcpu()));
  EXPECT_TRUE(weft::pin_to_cpu(sched_getcpu()));
  const cpu_set_t pinned = affinity();
  weft::unlock_os_thread();
  EXPECT_TRUE(affinity_is(pinned));
  weft::unlock_os_thread();
  EXPECT_TRUE(affinity_is(original));
}

TEST_F(thread_locks, are_harmless_on_a_plain_thread) {
  const weft::os_thread_lock lock;
  EXPECT_NE(weft::run(&gettid), gettid());
}

GOROUTINE_TEST(thread_locks, on_main_thread_returns_rethrows_and_nests) {
  int calls = 0;
  in_parallel(20, [&](int /*caller*/) {
    const auto thread = weft::on_main_thread([&] {
      ++calls;
      return std::make_unique<pid_t>(gettid());
    });
    EXPECT_EQ(*thread, getpid());
  });
  EXPECT_EQ(calls, 20);
  EXPECT_THROW(weft::on_main_thread([] { throw test_error{"on main"}; }), test_error);
  EXPECT_EQ(weft::on_main_thread([] { return weft::on_main_thread(&gettid); }), getpid());
  const std::jthread plain{[] { EXPECT_EQ(weft::on_main_thread(&gettid), getpid()); }};
}

}  // namespace
}  // namespace weft_test
