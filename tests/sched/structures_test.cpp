// The scheduler's data structures on their own: the timing wheel, the queues, the biased lock and the pools.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include <weft/detail/scope.hpp>

#include "os/block_pool.hpp"
#include "sched/global_queue.hpp"
#include "sched/run_ring.hpp"
#include "timer/wheel.hpp"

namespace {

using weft::detail::nanos;
using weft::timers::entry;
using weft::timers::wheel;

// The model is a map ordered by due time, and then by arrival.
TEST(structures_solo, the_wheel_matches_a_sorted_map) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    SCOPED_TRACE(testing::Message{} << "seed " << seed);
    std::mt19937_64 random{seed};
    const auto any_length = [&](unsigned bits) { return static_cast<nanos>(random() >> (63 - random() % bits)); };
    const auto timers = std::make_unique<wheel>();
    std::vector<entry> entries(200);
    std::multimap<nanos, entry*> model;
    nanos now = any_length(50);
    for (int step = 0; step != 3000; ++step) {
      entry& chosen = entries[random() % entries.size()];
      if (chosen.is_pending()) {
        timers->remove(chosen);
        std::erase_if(model, [&](const auto& item) { return item.second == &chosen; });
      } else {
        chosen.deadline = now + 1 + any_length(45);
        timers->add(chosen);
        model.emplace(wheel::due_time(chosen.deadline), &chosen);
      }
      now += any_length(28);
      while (const entry* const due = timers->pop_due(now)) {
        ASSERT_LE(due->deadline, now);
        ASSERT_EQ(due, model.begin()->second);
        model.erase(model.begin());
      }
      ASSERT_EQ(timers->size(), model.size());
      ASSERT_GT(timers->next_due(), now);
      ASSERT_LE(timers->next_due(), model.empty() ? weft::detail::never : model.begin()->first);
    }
  }
}

TEST(structures_solo, the_wheel_keeps_the_farthest_timer_and_fires_a_past_one_at_once) {
  const auto timers = std::make_unique<wheel>();
  entry far{.deadline = weft::detail::far_off};
  entry first{.deadline = 5'000'000};
  entry past{.deadline = 1};
  timers->add(far);
  timers->add(first);
  EXPECT_EQ(timers->pop_due(6'000'000), &first);
  timers->add(past);
  EXPECT_EQ(timers->pop_due(6'000'000), &past);
  EXPECT_EQ(timers->pop_due(weft::detail::never / 2), nullptr);
  EXPECT_EQ(timers->size(), 1U);
}

using small_ring = weft::sched::basic_run_ring<weft::detail::real_atomics, int, 8>;

TEST(structures_solo, a_thief_takes_the_older_half_of_a_ring_rounded_up) {
  small_ring ring;
  std::array<int, 5> items{};
  for (int& item : items) ring.push(&item);
  std::array<int*, 4> taken{};
  ASSERT_EQ(ring.take_half(taken), 3U);
  EXPECT_EQ(taken, (std::array<int*, 4>{items.data(), &items[1], &items[2], nullptr}));
  EXPECT_EQ(ring.pop(), &items[3]);
  EXPECT_EQ(ring.pop(), &items[4]);
  EXPECT_EQ(ring.pop(), nullptr);
}

TEST(structures_solo, every_item_leaves_a_ring_exactly_once_among_thieves) {
  small_ring ring;
  std::vector<int> times_taken(200'000);
  {
    std::vector<std::jthread> thieves;
    thieves.reserve(3);
    for (int count = 0; count != 3; ++count) {
      thieves.emplace_back([&](const std::stop_token& stop) {
        for (std::array<int*, 4> taken{}; !stop.stop_requested();) {
          for (int* const item : std::span{taken}.first(ring.take_half(taken))) ++*item;
        }
      });
    }
    for (int& item : times_taken) {
      if (int* const own = ring.size() == small_ring::capacity ? ring.pop() : nullptr) ++*own;
      ring.push(&item);
    }
    while (int* const own = ring.pop()) ++*own;
  }
  EXPECT_EQ(std::ranges::count(times_taken, 1), std::ssize(times_taken));
}

// With a patience of two turns, the bias is granted and ended all the time.
TEST(structures_solo, a_biased_lock_excludes_while_its_bias_moves) {
  using weft::detail::thread_state;
  weft::detail::basic_biased_lock<1, 1> lock;
  std::array<thread_state, 3> states;
  constexpr int turns = 300'000;
  volatile int total = 0;
  {
    std::vector<std::jthread> threads;
    for (thread_state& self : states) {
      self.number = static_cast<std::uint32_t>(threads.size()) + 1;
      threads.emplace_back([&] {
        for (int turn = 0; turn != turns; ++turn) {
          lock.lock(self);
          const int seen = total;
          if (turn % 64 == 0) weft::os::relax_cpu();
          total = seen + 1;
          lock.unlock(self);
        }
      });
    }
  }
  EXPECT_EQ(total, turns * std::ssize(states));
}

TEST(structures_solo, a_divided_queue_keeps_each_threads_order_and_starves_no_part) {
  using weft::detail::call;
  using weft::detail::scope;
  static weft::sched::global_queue queue;
  queue.divide_among(64);
  std::vector<weft::sched::goroutine> own(1);
  std::vector<weft::sched::goroutine> others(100);
  const auto push = [](weft::sched::goroutine& added) {
    const scope entered{call::stays};
    queue.push(std::array{&added});
  };
  // Records are reused newest first, so threads that are alive together have different numbers.
  std::function<void(int)> add_from_another_part = [&, part = scope{call::stays}.thread().number % 8](int depth) {
    std::jthread{[&] {
      if (scope{call::stays}.thread().number % 8 == part && depth < 64) return add_from_another_part(depth + 1);
      std::ranges::for_each(others, push);
    }}.join();
  };
  add_from_another_part(0);
  push(own.front());
  ASSERT_EQ(queue.size(), others.size() + 1);
  // The taker's own part is never empty. Each of the 8 parts is first once in 32 takes.
  for (std::size_t seen = 0, takes = 0; seen != others.size(); ++takes) {
    ASSERT_LT(takes, 32 * (seen + 1));
    const scope entered{call::stays};
    weft::sched::goroutine* const taken = queue.pop();
    if (taken == own.data()) {
      push(*taken);
    } else {
      ASSERT_EQ(taken, &others[seen++]);
    }
  }
}

TEST(structures_solo, a_pool_gives_up_only_the_blocks_that_were_not_needed) {
  static weft::os::block_pool pool;
  std::array<std::byte, 10> memory{};
  std::array<std::byte*, 10> blocks{};
  std::iota(blocks.begin(), blocks.end(), memory.data());
  pool.give(blocks);
  EXPECT_TRUE(pool.take_unused(false).empty());
  std::array<std::byte*, 4> used{};
  ASSERT_EQ(pool.take(used), 4U);
  pool.give(used);
  EXPECT_EQ(pool.take_unused(false), std::vector<std::byte*>(blocks.begin(), blocks.begin() + 6));
  EXPECT_EQ(pool.take_unused(true), std::vector<std::byte*>(blocks.begin() + 6, blocks.end()));
}

}  // namespace
