// select: every kind of case, fairness, atomicity, handlers, and lists built at run time.
#include <array>
#include <span>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using selects = runtime_test;

GOROUTINE_TEST(selects, a_list_may_be_written_in_braces_but_not_hold_one_case_twice) {
  const weft::chan<std::unique_ptr<int>> channel{1};
  std::vector<weft::select_case> cases{weft::on_recv(channel), weft::on_send(channel, std::make_unique<int>(1))};
  EXPECT_EQ(weft::select(cases), 1U);
  cases.back() = cases.front();
  EXPECT_MISUSE(weft::select(cases));
  cases.pop_back();
  EXPECT_EQ(weft::select(cases), 0U);
}

ANY_CALLER_TEST(selects, runs_only_the_ready_case) {
  const weft::chan<int> idle;
  const weft::chan<int> ready{1};
  const auto wrong = [] { ADD_FAILURE() << "this case was not ready"; };
  int handled = 0;
  EXPECT_EQ(weft::select(weft::otherwise(wrong), weft::on_send(idle, 1, wrong),
                         weft::on_send(weft::send_chan<int>{ready}, 5, [&] { ++handled; })),
            2U);
  EXPECT_EQ(weft::select(weft::on_recv(weft::recv_chan<int>{ready},
                                       [&](std::optional<int> value) { handled += value.value_or(0); }),
                         weft::on_done(live_context(), wrong), weft::on_timeout(1h, wrong)),
            0U);
  EXPECT_EQ(weft::select(weft::on_recv(ready), weft::otherwise([&] { handled += 10; })), 1U);
  EXPECT_EQ(handled, 16);
}

ANY_CALLER_TEST(selects, each_kind_of_case_ends_a_wait_and_the_rest_are_withdrawn) {
  for (std::size_t kind = 0; kind < 4; ++kind) {
    const weft::chan<int> input;
    const weft::chan<int> output;
    const weft::chan<int> gate;
    auto context = live_context();
    auto future = weft::async([gate] { return gate.recv(); });
    parked_peer selector{[&] {
      EXPECT_EQ(weft::select(weft::on_recv(input), weft::on_send(output, 1), weft::on_done(context),
                             weft::on_ready(future), weft::on_timeout(std::chrono::hours::max())),
                kind);
    }};
    const std::array<std::function<void()>, 4> triggers{[&] { input.send(1); }, [&] { output.recv(); },
                                                        [&] { context.cancel(); }, [&] { gate.send(1); }};
    triggers.at(kind)();
    selector.join();
    EXPECT_FALSE(input.try_send(1));
    EXPECT_EQ(output.try_recv(), std::nullopt);
    gate.close();
    EXPECT_EQ(future.get().has_value(), kind == 3);
  }
}

ANY_CALLER_TEST(selects, the_earliest_time_wins_and_is_never_early) {
  const auto start = steady_clock::now();
  EXPECT_EQ(weft::select(weft::on_timeout(1h), weft::on_timeout(2ms), weft::on_deadline(start + 1h)), 1U);
  EXPECT_GE(steady_clock::now() - start, 2ms);
  EXPECT_EQ(weft::select(weft::on_deadline(weft::time_point::max()), weft::on_deadline(start + 5ms)), 1U);
  EXPECT_GE(steady_clock::now() - start, 5ms);
  EXPECT_EQ(weft::select(weft::on_timeout(1h), weft::on_done(brief_context())), 1U);
}

ANY_CALLER_TEST(selects, what_has_already_happened_beats_otherwise) {
  auto future = weft::async([] {});
  future.wait();
  EXPECT_EQ(weft::select(weft::otherwise(), weft::on_ready(future)), 1U);
  EXPECT_EQ(weft::select(weft::otherwise(), weft::on_done(ended_context())), 1U);
  EXPECT_EQ(weft::select(weft::otherwise(), weft::on_deadline(steady_clock::now() - 1s)), 1U);
  EXPECT_EQ(weft::select(weft::otherwise(), weft::on_done(weft::context::background())), 0U);
}

ANY_CALLER_TEST(selects, a_case_holds_the_context_of_a_temporary_and_a_list_holds_any) {
  const auto token = std::make_shared<int>();
  const auto carrier = [&] { return weft::with_value(ended_context(), token); };
  auto kept = weft::on_done(carrier());
  std::vector<weft::select_case> cases;
  {
    const weft::context named = carrier();
    cases.emplace_back(weft::on_done(named));
  }
  ASSERT_EQ(token.use_count(), 3);
  EXPECT_EQ(weft::select(kept), 0U);
  EXPECT_EQ(weft::select(cases), 0U);
}

ANY_CALLER_TEST(selects, nil_channels_are_never_chosen) {
  const weft::chan<int> nil{nullptr};
  EXPECT_EQ(weft::select(weft::on_recv(nil), weft::on_send(nil, 1), weft::otherwise()), 2U);
  EXPECT_EQ(weft::select(weft::on_recv(nil), weft::on_send(nil, 1), weft::on_timeout(1ms)), 2U);
}

ANY_CALLER_TEST(selects, a_closed_channel_gives_nullopt_to_a_receive_and_throws_at_a_send) {
  const weft::chan<int> input;
  const weft::chan<int> output;
  const weft::chan<int> other;
  const auto receive = [&] {
    std::optional<int> seen = 1;
    weft::select(weft::on_recv(input, [&](std::optional<int> value) { seen = value; }), weft::on_recv(other));
    EXPECT_EQ(seen, std::nullopt);
  };
  const auto send = [&] {
    EXPECT_THROW(weft::select(weft::on_send(output, 1), weft::on_recv(other)), weft::closed_channel_error);
  };
  {
    const parked_peer receiver{receive};
    const parked_peer sender{send};
    input.close();
    output.close();
  }
  receive();
  send();
  EXPECT_FALSE(other.try_send(1));
}

// NOLINTBEGIN(bugprone-use-after-move): that the value survives is the point.
ANY_CALLER_TEST(selects, an_rvalue_is_moved_only_if_chosen_and_an_lvalue_is_copied) {
  const weft::chan<std::shared_ptr<int>> idle;
  const weft::chan<std::shared_ptr<int>> roomy{2};
  auto value = std::make_shared<int>(3);
  weft::select(weft::on_send(idle, std::move(value)), weft::otherwise());
  weft::select(weft::on_send(idle, std::move(value)), weft::on_timeout(1ms));
  weft::select(weft::on_send(roomy, value));
  EXPECT_EQ(value.use_count(), 2);
  weft::select(weft::on_send(roomy, std::move(value)));
  EXPECT_EQ(value, nullptr);
  EXPECT_EQ(roomy.size(), 2U);
}
// NOLINTEND(bugprone-use-after-move)

ANY_CALLER_TEST(selects, does_not_meet_itself_on_one_channel) {
  const weft::chan<int> channel;
  EXPECT_EQ(weft::select(weft::on_send(channel, 1), weft::on_recv(channel), weft::on_timeout(1ms)), 2U);
  const parked_peer selector{[&] { EXPECT_LT(weft::select(weft::on_recv(channel), weft::on_recv(channel)), 2U); }};
  channel.send(1);
  EXPECT_FALSE(channel.try_send(2));
}

ANY_CALLER_TEST(selects, a_handler_runs_on_the_caller_and_may_wait_throw_and_reassign) {
  weft::chan<int> channel;
  const weft::chan<int> other;
  const peer sender{[channel] {
    weft::sleep_for(1ms);
    channel.send(1);
  }};
  const auto handler = [&, caller = weft::goroutine_id()](std::optional<int> /*value*/) {
    EXPECT_EQ(weft::goroutine_id(), caller);
    EXPECT_FALSE(other.try_send(1));
    channel = weft::chan<int>{nullptr};
    EXPECT_EQ(weft::select(weft::on_recv(other), weft::on_timeout(1ms)), 1U);
    throw test_error{"from the handler"};
  };
  EXPECT_THROW(weft::select(weft::on_recv(channel, handler), weft::on_recv(other)), test_error);
}

// Choices among ready cases are uniform, whatever idle cases lie between, and independent of the last choice.
void expect_fair(const std::function<std::size_t()>& choose) {
  std::array<std::array<int, 4>, 4> followed{};
  std::size_t last = choose();
  for (int i = 0; i < 9000; ++i) {
    const std::size_t chosen = choose();
    ++followed.at(std::exchange(last, chosen)).at(chosen);
  }
  for (const std::size_t first : {0U, 1U, 3U}) {
    // The standard deviation is under 40.
    for (const std::size_t second : {0U, 1U, 3U}) EXPECT_NEAR(followed.at(first).at(second), 1000, 300);
  }
}

ANY_CALLER_TEST(selects, chooses_fairly) {
  const std::array<weft::chan<int>, 4> inputs;
  for (const std::size_t i : {0U, 1U, 3U}) inputs.at(i).close();
  expect_fair([&] {
    return weft::select(weft::on_recv(inputs[0]), weft::on_recv(inputs[1]), weft::on_recv(inputs[2]),
                        weft::on_recv(inputs[3]));
  });
  std::vector<weft::select_case> cases;
  cases.reserve(inputs.size());
  for (const auto& input : inputs) cases.emplace_back(weft::on_recv(input));
  expect_fair([&] { return weft::select(std::span{cases}); });
}

ANY_CALLER_TEST(selects, one_that_waits_is_fair_between_equal_cases) {
  constexpr int rounds = 60;
  const weft::chan<int> bits;
  int ones = 0;
  int seconds = 0;
  for (int round = 0; round < rounds; ++round) {
    const parked_peer sender{[&] { weft::select(weft::on_send(bits, 0), weft::on_send(bits, 1)); }};
    ones += bits.recv().value();
    seconds += static_cast<int>(weft::select(weft::on_timeout(10us), weft::on_timeout(10us)));
  }
  for (const int count : {ones, seconds}) EXPECT_THAT(count, testing::AllOf(testing::Gt(5), testing::Lt(rounds - 5)));
}

// The token is put in one channel before it is taken from the other, so at every instant one of them is ready.
GOROUTINE_TEST(selects, otherwise_sees_all_channels_at_one_instant) {
  const std::array<weft::chan<int>, 2> sides{weft::chan<int>{4}, weft::chan<int>{4}};
  milestone round;
  milestone moved;
  constexpr int rounds = scaled(20'000, 5000, 2000);
  std::jthread mover{[&] {
    for (int i = 1; i <= rounds; ++i) {
      round.await(i);
      sides[1].send(i);
      std::ignore = sides[0].try_recv();
      moved.reach(i);
    }
  }};
  int missed = 0;
  for (int i = 1; i <= rounds; ++i) {
    sides[0].send(i);
    round.reach(i);
    spin_for(1ns * (i % 500));
    weft::select(weft::on_recv(sides[0]), weft::on_recv(sides[1]), weft::otherwise([&] { ++missed; }));
    moved.await(i);
    std::ignore = sides[1].try_recv();
  }
  EXPECT_EQ(missed, 0);
}

ANY_CALLER_TEST(selects, opposed_selects_pair_each_send_with_one_receive) {
  const weft::chan<int> left;
  const weft::chan<int> right;
  std::atomic<long> balance = 0;
  const auto trade = [&](const weft::chan<int>& output, const weft::chan<int>& input) {
    for (int i = 0; i < scaled(5000, 2000, 1000); ++i) {
      weft::select(weft::on_send(output, i, [&] { balance += i; }),
                   weft::on_recv(input, [&](std::optional<int> value) { balance -= value.value_or(-1); }));
    }
  };
  peer opponent{[&] { trade(left, right); }};
  trade(right, left);
  opponent.join();
  EXPECT_EQ(balance, 0);
}

ANY_CALLER_TEST(selects, a_long_list_owns_its_channels_and_can_be_used_again) {
  constexpr std::size_t count = scaled(300, 300, 50);
  std::vector<weft::send_chan<std::size_t>> outputs;
  std::vector<weft::select_case> cases;
  std::optional<std::size_t> seen;
  for (std::size_t i = 0; i < count; ++i) {
    const weft::chan<std::size_t> channel;
    outputs.emplace_back(channel);
    cases.emplace_back(weft::on_recv(channel, [&](std::optional<std::size_t> value) { seen = value; }));
  }
  const peer sender{[owned = std::move(outputs)] {
    for (std::size_t i = 0; i < count; ++i) owned[i * 7 % count].send(i);
  }};
  for (std::size_t i = 0; i < count; ++i) {
    EXPECT_EQ(weft::select(std::span{cases}), i * 7 % count);
    EXPECT_EQ(seen, i);
  }
}

ANY_CALLER_TEST(selects, a_list_takes_every_kind_of_case_and_owns_its_values) {
  const weft::chan<std::string> output{1};
  auto context = live_context();
  std::vector<weft::select_case> cases;
  output.send("full");
  cases.emplace_back(weft::on_send(output, std::string(50, 'v')));
  cases.emplace_back(weft::on_done(context));
  cases.emplace_back(weft::on_timeout(1ms));
  EXPECT_EQ(weft::select(std::span{cases}), 2U);
  cases.back() = weft::otherwise();
  EXPECT_EQ(weft::select(std::span{cases}), 2U);
  output.recv();
  EXPECT_EQ(weft::select(std::span{cases}), 0U);
  EXPECT_MISUSE(weft::select(std::span{cases})) << "the value has been sent";
  cases.front() = weft::on_send(output, std::string{"next"});
  context.cancel();
  EXPECT_EQ(weft::select(std::span{cases}), 1U);
  EXPECT_EQ(output.recv(), std::string(50, 'v'));
}

}  // namespace
}  // namespace weft_test
