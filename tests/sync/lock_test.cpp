// Mutexes, condition variables, semaphores and once.
#include <deque>
#include <mutex>
#include <shared_mutex>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using mutexes = runtime_test;
using shared_mutexes = runtime_test;
using conditions = runtime_test;
using semaphores = runtime_test;
using onces = runtime_test;

template <class Mutex>
void count_under_lock() {
  constexpr int each = scaled(5000, 2000, 500);
  Mutex mutex;
  int counter = 0;
  const auto work = [&](int /*worker*/) {
    for (int i = 0; i < each; ++i) {
      const std::lock_guard lock{mutex};
      const int before = counter;
      if (i % 64 == 0) weft::yield();
      counter = before + 1;
    }
  };
  peer thread{[&] { work(0); }};
  in_parallel(8, work);
  thread.join();
  EXPECT_EQ(counter, 9 * each);
}

TEST_F(mutexes, exclude_goroutines_and_threads_alike) {
  count_under_lock<weft::mutex>();
  count_under_lock<weft::recursive_mutex>();
  count_under_lock<weft::shared_mutex>();
}

template <class Mutex>
void give_up_on_a_held_lock() {
  Mutex mutex;
  EXPECT_MISUSE(mutex.unlock());
  EXPECT_EQ(error_of(mutex.lock(ended_context())), std::errc::operation_canceled);
  ASSERT_TRUE(mutex.try_lock());
  peer{[&] {
    EXPECT_FALSE(mutex.try_lock());
    EXPECT_FALSE(mutex.try_lock_for(1ms));
    EXPECT_FALSE(mutex.try_lock_until(steady_clock::now() + 1ms));
    expect_gives_up([&](const weft::context& context) { return error_of(mutex.lock(context)); });
  }}.join();
  const parked_peer patient{[&] {
    ASSERT_TRUE(mutex.try_lock_for(std::chrono::hours::max()));
    mutex.unlock();
  }};
  mutex.unlock();
}

ANY_CALLER_TEST(mutexes, waits_give_up_and_leave_the_lock_usable) {
  give_up_on_a_held_lock<weft::mutex>();
  give_up_on_a_held_lock<weft::recursive_mutex>();
  give_up_on_a_held_lock<weft::shared_mutex>();
}

ANY_CALLER_TEST(mutexes, anyone_may_unlock) {
  weft::mutex mutex;
  mutex.lock();
  peer{[&] { mutex.unlock(); }}.join();
  EXPECT_MISUSE(mutex.unlock());
}

ANY_CALLER_TEST(mutexes, waiters_acquire_in_order) {
  weft::mutex mutex;
  std::vector<int> order;
  std::deque<parked_peer> waiters;
  mutex.lock();
  for (int i = 0; i < 4; ++i) {
    waiters.emplace_back([&, i] {
      const std::lock_guard lock{mutex};
      order.push_back(i);
    });
  }
  mutex.unlock();
  waiters.clear();
  EXPECT_THAT(order, ElementsAre(0, 1, 2, 3));
}

ANY_CALLER_TEST(mutexes, a_holder_that_relocks_at_once_starves_nobody) {
  weft::mutex mutex;
  std::atomic<bool> stop = false;
  const parked_peer hog{[&] {
    while (!stop) {
      const std::lock_guard lock{mutex};
      weft::sleep_for(2ms);
    }
  }};
  for (int i = 0; i < 5; ++i) {
    weft::sleep_for(1ms);
    const std::unique_lock lock{mutex, patience};
    EXPECT_TRUE(lock.owns_lock());
  }
  stop = true;
}

GOROUTINE_TEST(mutexes, time_outs_that_race_with_hand_offs_keep_exclusion) {
  weft::mutex mutex;
  int inside = 0;
  in_parallel(8, [&](int worker) {
    for (int i = 0; i < 60; ++i) {
      const std::unique_lock lock{mutex, 50us * ((i * 7 + worker) % 50)};
      if (!lock) continue;
      EXPECT_EQ(++inside, 1);
      weft::sleep_for(200us);
      --inside;
    }
  });
  EXPECT_TRUE(std::unique_lock(mutex, std::try_to_lock).owns_lock());
}

GOROUTINE_TEST(mutexes, scoped_lock_takes_them_in_any_order) {
  weft::mutex first;
  weft::shared_mutex second;
  int counter = 0;
  const auto add = [&](auto& one, auto& other) {
    const std::scoped_lock lock{one, other};
    weft::yield();
    ++counter;
  };
  in_parallel(100, [&](int i) { i % 2 == 0 ? add(first, second) : add(second, first); });
  EXPECT_EQ(counter, 100);
}

ANY_CALLER_TEST(mutexes, a_recursive_one_is_free_after_its_last_unlock) {
  weft::recursive_mutex mutex;
  mutex.lock();
  if (weft::goroutine_id() != 0) {
    EXPECT_TRUE(change_thread());
  }
  EXPECT_TRUE(mutex.try_lock());
  peer{[&] { EXPECT_MISUSE(mutex.unlock()); }}.join();
  mutex.unlock();
  const parked_peer other{[&] { const std::lock_guard lock{mutex}; }};
  mutex.unlock();
}

// A late touch by the releasing side is a report under the sanitizers.
template <class Object>
void destroy_after_last_wait(auto make, auto release, auto wait) {
  for (int i = 0; i < scaled(2000, 1000, 200); ++i) {
    std::unique_ptr<Object> object = make();
    bool released = false;
    weft::go([&, shared = object.get()] {
      released = true;
      release(*shared);
    });
    wait(*object);
    ASSERT_TRUE(released);
  }
}

template <class Mutex>
void destroy_after_last_lock() {
  destroy_after_last_wait<Mutex>(
      [] {
        auto mutex = std::make_unique<Mutex>();
        mutex->lock();
        return mutex;
      },
      [](Mutex& mutex) { mutex.unlock(); }, [](Mutex& mutex) { const std::lock_guard lock{mutex}; });
}

ANY_CALLER_TEST(mutexes, locks_semaphores_and_groups_may_be_destroyed_once_the_last_wait_returns) {
  destroy_after_last_lock<weft::mutex>();
  destroy_after_last_lock<weft::shared_mutex>();
  destroy_after_last_wait<weft::semaphore>([] { return std::make_unique<weft::semaphore>(0); },
                                           [](auto& semaphore) { semaphore.release(); },
                                           [](auto& semaphore) { semaphore.acquire(); });
  destroy_after_last_wait<weft::wait_group>(
      [] {
        auto group = std::make_unique<weft::wait_group>();
        group->add(1);
        return group;
      },
      [](auto& group) { group.done(); }, [](auto& group) { group.wait(); });
}

ANY_CALLER_TEST(shared_mutexes, readers_share_and_a_writer_excludes_them) {
  weft::shared_mutex mutex;
  EXPECT_MISUSE(mutex.unlock_shared());
  {
    const std::shared_lock reading{mutex};
    peer{[&] { EXPECT_TRUE(std::shared_lock(mutex, std::try_to_lock).owns_lock()); }}.join();
    EXPECT_FALSE(mutex.try_lock());
  }
  const std::lock_guard writing{mutex};
  EXPECT_FALSE(mutex.try_lock_shared());
  EXPECT_FALSE(mutex.try_lock_shared_for(1ms));
  expect_gives_up([&](const weft::context& context) { return error_of(mutex.lock_shared(context)); });
}

ANY_CALLER_TEST(shared_mutexes, a_waiting_writer_blocks_new_readers_and_admits_them_before_the_next_writer) {
  weft::shared_mutex mutex;
  const weft::chan<char> order{4};
  const auto write = [&] {
    const std::lock_guard lock{mutex};
    order.send('w');
  };
  const auto read = [&] {
    const std::shared_lock lock{mutex};
    order.send('r');
  };
  mutex.lock_shared();
  const parked_peer first_writer{write};
  EXPECT_FALSE(mutex.try_lock_shared());
  const parked_peer early_reader{read};
  const parked_peer second_writer{write};
  const parked_peer late_reader{read};
  mutex.unlock_shared();
  for (const char expected : {'w', 'r', 'r', 'w'}) EXPECT_EQ(order.recv(), expected);
}

ANY_CALLER_TEST(shared_mutexes, a_writer_that_gives_up_lets_in_the_readers_behind_it) {
  weft::shared_mutex mutex;
  auto context = live_context();
  const std::shared_lock reading{mutex};
  const parked_peer writer{[&] { EXPECT_FALSE(mutex.lock(context)); }};
  const parked_peer reader{[&] { const std::shared_lock lock{mutex}; }};
  context.cancel();
}

ANY_CALLER_TEST(shared_mutexes, one_that_many_threads_read_still_excludes_and_counts_its_readers) {
  weft::shared_mutex mutex;
  const weft::chan<bool> orders;
  const weft::chan<bool> done;
  const std::jthread other{[&] {
    for (const bool keeps : orders) {
      mutex.lock_shared();
      if (!keeps) mutex.unlock_shared();
      done.send(true);
    }
  }};
  const auto read_there = [&](bool keeps) {
    orders.send(keeps);
    done.recv();
  };
  for (int round = 0; round < 2; ++round) {
    // Enough turns to spread the count of readers over the most stripes.
    for (int turn = 0; turn < 600; ++turn) {
      read_there(false);
      const std::shared_lock reading{mutex};
    }
    read_there(true);
    if (round == 0) {
      EXPECT_FALSE(mutex.try_lock());
    }
    mutex.unlock_shared();
    EXPECT_MISUSE(mutex.unlock_shared());
    const std::lock_guard writing{mutex};
    EXPECT_FALSE(mutex.try_lock_shared());
  }
  orders.close();
}

GOROUTINE_TEST(shared_mutexes, readers_never_see_half_a_write) {
  weft::shared_mutex mutex;
  int value = 0;
  in_parallel(8, [&](int worker) {
    for (int i = 0; i < 500; ++i) {
      if (worker < 2) {
        const std::lock_guard lock{mutex};
        ++value;
        weft::yield();
        ++value;
      } else {
        const std::shared_lock lock{mutex};
        weft::yield();
        EXPECT_EQ(value % 2, 0);
      }
    }
  });
  EXPECT_EQ(value, 2000);
}

ANY_CALLER_TEST(conditions, notify_one_wakes_the_oldest_waiter_and_notify_all_the_rest) {
  weft::mutex mutex;
  weft::condition_variable condition;
  condition.notify_one();  // Is not remembered.
  std::deque<parked_peer> waiters;
  for (int i = 0; i < 3; ++i) {
    waiters.emplace_back([&] {
      std::unique_lock lock{mutex};
      condition.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions): weft's never does.
      EXPECT_FALSE(mutex.try_lock());
    });
  }
  condition.notify_one();
  waiters[0].join();
  waiters[1].await_parked();
  waiters[2].await_parked();
  condition.notify_all();
}

ANY_CALLER_TEST(conditions, a_wait_that_gives_up_holds_the_lock_again) {
  weft::mutex mutex;
  weft::condition_variable condition;
  std::unique_lock lock{mutex};
  const auto never = [] { return false; };
  EXPECT_EQ(condition.wait_for(lock, 1ms), std::cv_status::timeout);
  EXPECT_EQ(condition.wait_until(lock, steady_clock::now() + 1ms), std::cv_status::timeout);
  EXPECT_FALSE(condition.wait_for(lock, 1ms, never));
  EXPECT_TRUE(condition.wait_until(lock, weft::time_point::max(), [] { return true; }));
  expect_gives_up([&](const weft::context& context) { return error_of(condition.wait(context, lock)); });
  expect_gives_up([&](const weft::context& context) { return error_of(condition.wait(context, lock, never)); });
  EXPECT_FALSE(mutex.try_lock());
}

ANY_CALLER_TEST(conditions, no_notification_is_lost_between_unlock_and_wait) {
  weft::mutex mutex;
  weft::condition_variable condition;
  int turn = 0;
  const auto play = [&](int side) {
    for (int i = 0; i < 2000; ++i) {
      std::unique_lock lock{mutex};
      condition.wait(lock, [&] { return turn % 2 == side; });
      ++turn;
      condition.notify_one();
    }
  };
  peer other{[&] { play(1); }};
  play(0);
  other.join();
  EXPECT_EQ(turn, 4000);
}

ANY_CALLER_TEST(semaphores, count_permits) {
  EXPECT_MISUSE(weft::semaphore{-1});
  weft::semaphore semaphore{std::size_t{1}};
  EXPECT_MISUSE(semaphore.release(-1));
  EXPECT_EQ(error_of(semaphore.acquire(ended_context())), std::errc::operation_canceled);
  EXPECT_TRUE(semaphore.try_acquire());
  EXPECT_FALSE(semaphore.try_acquire_for(1ms));
  EXPECT_FALSE(semaphore.try_acquire_until(steady_clock::now() + 1ms));
  expect_gives_up([&](const weft::context& context) { return error_of(semaphore.acquire(context)); });
  {
    const parked_peer first{[&] { semaphore.acquire(); }};
    const parked_peer second{[&] { EXPECT_TRUE(semaphore.acquire(live_context())); }};
    semaphore.release(3);
  }
  EXPECT_TRUE(semaphore.try_acquire());
  EXPECT_FALSE(semaphore.try_acquire());
}

GOROUTINE_TEST(semaphores, bound_how_many_are_inside) {
  weft::semaphore semaphore{3};
  std::atomic<int> inside = 0;
  in_parallel(scaled(2000, 2000, 200), [&](int /*worker*/) {
    semaphore.acquire();
    EXPECT_LE(++inside, 3);
    weft::yield();
    --inside;
    semaphore.release();
  });
}

GOROUTINE_TEST(onces, run_one_call_and_hold_the_others_until_it_returns) {
  weft::once once;
  int calls = 0;
  in_parallel(50, [&](int /*caller*/) {
    once.call([&] {
      weft::sleep_for(2ms);
      ++calls;
    });
    EXPECT_EQ(calls, 1);
  });
}

ANY_CALLER_TEST(onces, the_next_caller_tries_again_after_an_exception) {
  weft::once once;
  const weft::chan<int> gate;
  int calls = 0;
  const auto count = [&] { ++calls; };
  const auto fail = [&] {
    gate.recv();
    throw test_error{"first"};
  };
  const parked_peer first{[&] { EXPECT_THROW(once.call(fail), test_error); }};
  expect_gives_up([&](const weft::context& context) { return error_of(once.call(context, count)); });
  parked_peer second{[&] { once.call(count); }};
  gate.close();
  second.join();
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(once.call(live_context(), count));
  EXPECT_EQ(calls, 1);
}

}  // namespace
}  // namespace weft_test
