// Virtual time, the wait for idleness, the schedules that seeds give, and the rest of weft inside a test.
#include <map>
#include <set>

#include <weft/proc_group.hpp>

#include "support/simulation.hpp"

namespace weft_test {
namespace {

using virtual_time = simulated_test;
using schedules = simulated_test;
using inside_a_test = simulated_test;

void explore_some(const sim::test_body& body) { sim::explore({.seeds = some_seeds}, body); }

ANY_CALLER_TEST(virtual_time, jumps_exactly_to_each_deadline) {
  explore_some([] {
    EXPECT_EQ(weft::now(), sim::start_time);
    weft::wait_group sleepers;
    for (const std::chrono::nanoseconds length : {1ns, 2ns, 1023ns, 1025ns, std::chrono::nanoseconds{24h * 365}}) {
      sleepers.go([length] {
        weft::sleep_for(length);
        EXPECT_EQ(virtual_time_passed(), length);
      });
    }
    sleepers.wait();
  });
  const auto before = steady_clock::now();
  EXPECT_GE(weft::now(), before);
}

TEST_F(virtual_time, stands_still_while_any_goroutine_can_run) {
  explore_some([] {
    auto sleeper = weft::async([] { weft::sleep_for(1ns); });
    for (int round = 0; round != 50; ++round) weft::yield();
    EXPECT_EQ(virtual_time_passed(), 0ns);
    sleeper.get();
  });
}

TEST_F(virtual_time, governs_every_kind_of_time_limit) {
  explore_some([] {
    const weft::chan<int> silent;
    weft::select(weft::on_recv(silent), weft::on_timeout(1h));
    const weft::context limited = weft::with_timeout({}, 1h);
    const std::stop_token token = limited.stop_token();
    EXPECT_EQ(error_of(silent.recv(limited)), std::errc::timed_out);
    EXPECT_TRUE(token.stop_requested());
    weft::mutex held;
    const std::lock_guard guard{held};
    EXPECT_FALSE(held.try_lock_for(1h));
    weft::after_func(1h, [silent] { silent.send(1); });
    silent.recv();
    EXPECT_EQ(virtual_time_passed(), 4h);
  });
}

TEST_F(virtual_time, passes_over_the_ticks_that_nobody_reads) {
  sim::explore({.seeds = some_seeds, .step_limit = 100}, [] {
    const weft::ticker every{7ms};
    weft::sleep_for(1h);
    EXPECT_EQ(every.channel().recv(), sim::start_time + 7ms);
    EXPECT_EQ(every.channel().recv(), sim::start_time + 1h + 2ms);
  });
}

TEST_F(virtual_time, wakes_a_crowd) {
  sim::run([] {
    constexpr int crowd = scaled(20'000, 1000, 100);
    std::atomic<int> punctual = 0;
    in_parallel(crowd, [&](int index) {
      weft::sleep_for(index % 3 * 1min);
      punctual += virtual_time_passed() == index % 3 * 1min ? 1 : 0;
    });
    EXPECT_EQ(punctual, crowd);
  });
}

TEST_F(virtual_time, drops_what_is_still_planned_at_the_end) {
  const auto held = std::make_shared<int>();
  std::optional<weft::timer> kept;
  explore_some([&] {
    weft::after_func(1s, [held] { ++*held; });
    kept.emplace(1s);
  });
  EXPECT_EQ(*held, 0);
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_FALSE(kept->stop());
}

TEST_F(schedules, wait_idle_returns_when_all_others_are_parked) {
  explore_some([] {
    const weft::chan<int> jobs{3};
    int sum = 0;
    bool called = false;
    weft::go([&sum, jobs] {
      for (const int job : jobs) sum += job;
    });
    weft::after_func(0s, [&] { called = true; });
    const weft::timer later{1ns};
    for (const int job : {1, 2, 3}) jobs.send(job);
    sim::wait_idle();
    EXPECT_EQ(sum, 6);
    EXPECT_TRUE(called);
    EXPECT_EQ(virtual_time_passed(), 0ns);
    EXPECT_EQ(error_of(sim::wait_idle(ended_context())), std::errc::operation_canceled);
    jobs.close();
  });
}

// Who did what and when, in a program that uses every source of chance.
std::string history_of_busy_program() {
  std::string history;
  weft::mutex lock;
  const std::array<weft::chan<int>, 2> lanes{weft::chan<int>{1}, weft::chan<int>{1}};
  const auto ends = sim::pipe();
  in_parallel(4, [&](int self) {
    for (int round = 0; round != 4; ++round) {
      std::size_t chosen = weft::select(weft::on_send(lanes[0], self), weft::on_recv(lanes[0]), weft::on_recv(lanes[1]),
                                        weft::on_send(lanes[1], self));
      weft::sleep_for(round % 2 * 1ms);
      std::array byte{static_cast<char>('a' + self)};
      EXPECT_TRUE(self % 2 == 0 ? ends.first.write(byte).has_value() : ends.second.read(byte).has_value());
      const std::lock_guard guard{lock};
      history += std::to_string(self) + byte[0] + std::to_string(chosen) + std::to_string(virtual_time_passed() / 1ms);
    }
  });
  return history;
}

TEST_F(schedules, a_seed_replays_exactly_and_seeds_differ) {
  std::map<std::uint64_t, std::string> histories;
  explore_some([&] { histories[sim::seed()] = history_of_busy_program(); });
  ASSERT_EQ(histories.size(), some_seeds);
  std::set<std::string> distinct;
  for (const auto& each : histories) {
    distinct.insert(each.second);
    if (each.first % 5 == 0) sim::run({.seed = each.first}, [&] { EXPECT_EQ(history_of_busy_program(), each.second); });
  }
  EXPECT_EQ(distinct.size(), histories.size());
}

TEST_F(schedules, reach_every_interleaving_of_calls_that_never_wait) {
  std::set<std::string> orders;
  sim::explore({.seeds = scaled(1000, 1000, 200)}, [&] {
    const weft::chan<char> log{4};
    in_parallel(2, [&](int self) {
      for (int round = 0; round != 2; ++round) log.try_send(static_cast<char>('a' + self));
    });
    log.close();
    std::string order;
    for (const char each : log) order += each;
    orders.insert(order);
  });
  EXPECT_THAT(orders, ElementsAre("aabb", "abab", "abba", "baab", "baba", "bbaa"));
}

// Uniform choices would need about 2^100 seeds.
TEST_F(schedules, let_a_case_become_ready_just_before_a_select) {
  std::size_t replies = 0;
  sim::explore({.seeds = scaled(1000, 1000, 500)}, [&] {
    const weft::chan<int> request{1};
    const weft::chan<int> reply{1};
    const weft::chan<int> other{1};
    other.send(0);
    auto server = weft::async([&] { return request.try_recv() && reply.try_send(1); });
    request.send(1);
    replies += weft::select(weft::on_recv(other), weft::on_recv(reply));
    server.get();
  });
  EXPECT_GT(replies, 0U);
}

TEST_F(schedules, can_hold_a_goroutine_up_for_long) {
  EXPECT_TRUE(sim::find_failure([] {
    const weft::chan<int> progress{100};
    auto late = weft::async([&] { return progress.size(); });
    for (int step = 0; step != 100; ++step) progress.send(step);
    if (late.get() == 100) throw test_error{"overtaken"};
  }));
}

TEST_F(schedules, starve_nobody) {
  explore_some([] {
    const weft::chan<bool> flag{1};
    weft::go([flag] { flag.send(true); });
    while (!flag.try_recv()) {
    }
  });
}

TEST_F(schedules, can_leave_calls_under_a_std_mutex_alone) {
  sim::explore({.seeds = some_seeds, .switch_in_calls = false}, [] {
    std::mutex lock;
    const weft::chan<int> results{4};
    in_parallel(4, [&](int self) {
      const std::lock_guard guard{lock};
      results.send(self);
    });
    EXPECT_EQ(results.size(), 4);
  });
}

// Each of these waits for another goroutine without parking, or wakes one while it holds a lock of the runtime's.
TEST_F(inside_a_test, the_runtime_is_never_left_half_way) {
  explore_some([] {
    const weft::context shared = weft::with_cancel({});
    weft::mutex lock;
    const std::stop_callback callback{shared.stop_token(), [&] { const std::lock_guard guard{lock}; }};
    weft::shared_mutex table;
    auto changed = std::make_unique<weft::condition_variable>();
    bool notified = false;
    in_parallel(4, [&](int self) {
      shared.cancel();
      {
        const std::lock_guard writing{table};
      }
      {
        const std::shared_lock reading{table};
      }
      std::unique_lock guard{lock};
      if (self != 0) {
        if (!notified) changed->wait_for(guard, 1s);
        return;
      }
      guard.unlock();
      weft::sleep_for(1s);
      guard.lock();
      notified = true;
      guard.unlock();
      sim::wait_idle();
      changed.reset();
    });
  });
}

TEST_F(inside_a_test, threads_priorities_and_groups_change_nothing) {
  const weft::proc_group& elsewhere = weft::proc_group::main();
  explore_some([&] {
    const pid_t thread = gettid();
    const weft::os_thread_lock locked;
    const auto stays = [&] {
      elsewhere.enter();
      weft::blocking([] { weft::sleep_for(1h); });
      return gettid();
    };
    EXPECT_EQ(weft::run({.priority = weft::priority::urgent, .group = &elsewhere}, stays), thread);
    EXPECT_EQ(virtual_time_passed(), 1h);
  });
}

TEST_F(inside_a_test, a_plain_thread_is_waited_for_on_request) {
  sim::run({.outside_wait = patience}, [] {
    const weft::chan<int> answer;
    const std::jthread outside{[answer] {
      weft::sleep_for(5ms);
      answer.send(7);
    }};
    EXPECT_EQ(answer.recv(weft::with_timeout({}, 1ns)), 7);
  });
}

TEST_F(inside_a_test, a_real_socket_is_waited_for_on_request) {
  const auto listener = weft::net::listen("127.0.0.1:0").value();
  auto server = weft::async([&] {
    const auto conn = listener.accept().value();
    weft::sleep_for(5ms);
    return conn.write("hello");
  });
  sim::run({.outside_wait = patience}, [&] {
    auto conn = weft::net::dial(listener.local_address()).value();
    EXPECT_EQ(weft::io::read_all(conn), "hello");
  });
  EXPECT_TRUE(server.get());
}

TEST_F(inside_a_test, tests_that_start_together_take_turns) {
  std::atomic<int> runs = 0;
  in_parallel(4, [&](int self) {
    explore_some([&] {
      weft::sleep_for(self * 1h);
      runs += virtual_time_passed() == self * 1h ? 1 : 0;
    });
  });
  EXPECT_EQ(runs, 4 * some_seeds);
}

TEST_F(inside_a_test, misuse_is_refused) {
  const auto nothing = [] {};
  EXPECT_MISUSE(sim::wait_idle());
  EXPECT_MISUSE(sim::seed());
  EXPECT_MISUSE(sim::explore({.seeds = 0}, nothing));
  EXPECT_MISUSE(sim::explore({.seeds = -1}, nothing));
  EXPECT_MISUSE(sim::explore({.step_limit = 0}, nothing));
  EXPECT_MISUSE(sim::explore({.stall_limit = 0s}, nothing));
  sim::run([&] { EXPECT_MISUSE(sim::run(nothing)); });
}

}  // namespace
}  // namespace weft_test
