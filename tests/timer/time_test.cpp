// Sleeps, timers, tickers and after_func, through the public API.
#include <algorithm>
#include <cmath>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using sleeps = runtime_test;
using timers = runtime_test;
using tickers = runtime_test;
using delayed_calls = runtime_test;

bool stays_quiet(const weft::recv_chan<weft::time_point>& channel) {
  return weft::select(weft::on_recv(channel), weft::on_timeout(5ms)) == 1;
}

ANY_CALLER_TEST(sleeps, take_any_duration_and_never_end_early) {
  const auto check = [](auto span) {
    const auto start = steady_clock::now();
    weft::sleep_for(span);
    EXPECT_TRUE(steady_clock::now() - start >= span);
  };
  check(1ns);
  check(30us);
  check(3ms);
  check(std::chrono::duration<double, std::milli>{1.5});
  check(std::chrono::duration<int, std::ratio<1, 700>>{1});
  check(-1h);
  const auto deadline = weft::now() + 2ms;
  weft::sleep_until(deadline);
  EXPECT_GE(steady_clock::now(), deadline);
  weft::sleep_until(weft::time_point::min());
  weft::sleep_for(std::chrono::hours::min());
}

ANY_CALLER_TEST(sleeps, huge_ones_last_until_the_context_ends) {
  const auto forever = [](auto span) {
    expect_gives_up([=](const weft::context& context) { return error_of(weft::sleep_for(context, span)); });
  };
  forever(std::chrono::hours::max());
  forever(std::chrono::nanoseconds::max());
  forever(std::chrono::duration<std::uint64_t>::max());
  forever(std::chrono::duration<double>{HUGE_VAL});
  expect_gives_up(
      [](const weft::context& context) { return error_of(weft::sleep_until(context, weft::time_point::max())); });
  EXPECT_TRUE(weft::sleep_for(live_context(), 1ms));
  EXPECT_EQ(error_of(weft::sleep_for(ended_context(), 0s)), std::errc::operation_canceled);
}

// A runtime that rounds up to milliseconds has no short sleep at all, so the lower quartile tells on a busy machine.
GOROUTINE_TEST(sleeps, a_short_one_in_an_idle_process_is_short) {
  std::vector<steady_clock::duration> spans(200);
  for (auto& span : spans) {
    const auto start = steady_clock::now();
    weft::sleep_for(100us);
    span = steady_clock::now() - start;
  }
  std::ranges::sort(spans);
  EXPECT_LT(spans[50] / 1us, 900);
}

GOROUTINE_TEST(sleeps, thousands_at_every_scale_all_end_and_none_early) {
  in_parallel(scaled(10'000, 3000, 300), [](int i) {
    const auto deadline = steady_clock::now() + (1us * ((i * 7919) % (1 << (i % 18))));
    weft::sleep_until(deadline);
    EXPECT_GE(steady_clock::now(), deadline);
  });
}

ANY_CALLER_TEST(sleeps, a_near_one_is_not_held_up_by_a_far_one) {
  auto context = live_context();
  const parked_peer far{[&] { EXPECT_FALSE(weft::sleep_for(context, patience)); }};
  weft::run([] { weft::sleep_for(1ms); });
  context.cancel();
}

ANY_CALLER_TEST(timers, fire_once) {
  const auto start = steady_clock::now();
  weft::timer timer{2ms};
  EXPECT_GE(timer.channel().recv(), start + 2ms);
  EXPECT_GE(steady_clock::now(), start + 2ms);
  EXPECT_TRUE(stays_quiet(timer.channel()));
  EXPECT_FALSE(timer.stop());
  EXPECT_FALSE(timer.reset(0s));
  EXPECT_TRUE(timer.channel().recv());
}

ANY_CALLER_TEST(timers, stop_and_reset_say_whether_it_was_pending) {
  weft::timer timer{std::chrono::hours::max()};
  EXPECT_TRUE(timer.reset(1h));
  EXPECT_TRUE(timer.stop());
  EXPECT_FALSE(timer.stop());
  EXPECT_FALSE(timer.reset(1h));
  EXPECT_TRUE(stays_quiet(timer.channel()));
}

ANY_CALLER_TEST(timers, an_unread_value_counts_as_pending_and_is_never_seen_afterwards) {
  weft::timer timer{100us};
  weft::sleep_for(2ms);
  EXPECT_TRUE(timer.reset(1h));
  EXPECT_TRUE(stays_quiet(timer.channel()));
  timer.reset(100us);
  weft::sleep_for(2ms);
  EXPECT_TRUE(timer.stop());
  EXPECT_TRUE(stays_quiet(timer.channel()));
}

ANY_CALLER_TEST(timers, can_be_polled) {
  const weft::timer first{1ms};
  const weft::timer second{1ms};
  EXPECT_TRUE(eventually([&] { return first.channel().try_recv().has_value(); }));
  EXPECT_TRUE(eventually([&] { return weft::select(weft::on_recv(second.channel()), weft::otherwise()) == 0; }));
}

ANY_CALLER_TEST(timers, reset_reaches_a_receiver_that_already_waits) {
  weft::timer timer{1h};
  const parked_peer receiver{[&] { EXPECT_TRUE(timer.channel().recv()); }};
  EXPECT_TRUE(timer.stop());
  EXPECT_FALSE(timer.reset(1ms));
}

ANY_CALLER_TEST(timers, dropping_the_handle_cancels_nothing) {
  const auto channel = weft::timer{2ms}.channel();
  EXPECT_TRUE(channel.recv());
}

ANY_CALLER_TEST(timers, each_arming_is_either_stopped_or_received) {
  weft::timer timer{1h};
  timer.stop();
  auto context = live_context();
  int received = 0;
  int stopped = 0;
  peer receiver{[&] {
    while (timer.channel().recv(context)) ++received;
  }};
  for (int i = 0; i < 500; ++i) {
    timer.reset(1us * (i % 100));
    weft::sleep_for(30us);
    if (timer.stop()) ++stopped;
  }
  context.cancel();
  receiver.join();
  EXPECT_EQ(received + stopped, 500);
}

TEST_F(tickers, need_a_positive_period) {
  EXPECT_MISUSE(weft::ticker{0s});
  EXPECT_MISUSE(weft::ticker{-1ms});
  weft::ticker ticker{1h};
  EXPECT_MISUSE(ticker.reset(0s));
}

ANY_CALLER_TEST(tickers, tick_until_stopped_and_again_after_reset) {
  const auto start = steady_clock::now();
  weft::ticker ticker{1ms};
  for (int i = 1; i <= 5; ++i) EXPECT_GE(ticker.channel().recv(), start + (i * 1ms));
  weft::sleep_for(2ms);
  ticker.stop();
  EXPECT_TRUE(stays_quiet(ticker.channel()));
  ticker.reset(1ms);
  EXPECT_TRUE(ticker.channel().recv());
  weft::sleep_for(2ms);
  ticker.reset(1h);
  EXPECT_TRUE(stays_quiet(ticker.channel()));
}

// As in Go, a tick's value is the time that it was due.
ANY_CALLER_TEST(tickers, a_slow_reader_loses_ticks_but_not_the_phase) {
  constexpr auto period = 10ms;
  const weft::ticker ticker{period};
  const auto next = [&] { return ticker.channel().recv().value_or(weft::time_point{}); };
  const auto first = next();
  weft::sleep_until(first + (period * 9 / 2));
  next();
  const auto later = next();
  EXPECT_GE(later - first, 5 * period);
  EXPECT_EQ((later - first) % period, 0ns);
}

ANY_CALLER_TEST(delayed_calls, run_as_goroutines_even_if_the_handle_is_dropped) {
  const weft::chan<std::uint64_t> ids;
  const auto start = steady_clock::now();
  std::ignore = weft::after_func(2ms, [ids, owned = std::make_unique<int>()] { ids.send(weft::goroutine_id()); });
  EXPECT_THAT(ids.recv(), testing::Optional(testing::AllOf(Not(0U), Not(weft::goroutine_id()))));
  EXPECT_GE(steady_clock::now() - start, 2ms);
}

ANY_CALLER_TEST(delayed_calls, a_stopped_one_is_freed_and_was_never_a_goroutine) {
  const auto token = std::make_shared<int>();
  const std::size_t before = weft::goroutine_count();
  {
    auto handle = weft::after_func(1h, [token] { ADD_FAILURE() << "ran after stop"; });
    EXPECT_LE(weft::goroutine_count(), before);
    EXPECT_TRUE(handle.stop());
    EXPECT_FALSE(handle.stop());
  }
  EXPECT_EQ(token.use_count(), 1);
}

ANY_CALLER_TEST(delayed_calls, run_exactly_when_stop_does_not_return_true) {
  weft::wait_group settled;
  std::vector<int> outcomes(500);
  settled.add(outcomes.size());
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const auto settle = [&, i] {
      ++outcomes[i];
      settled.done();
    };
    auto handle = weft::after_func(1us * (i % 100), settle);
    weft::sleep_for(30us);
    if (handle.stop()) settle();
  }
  settled.wait();
  EXPECT_THAT(outcomes, testing::Each(1));
}

}  // namespace
}  // namespace weft_test
