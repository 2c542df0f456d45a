// Channels: Go's semantics, the context forms, and every kind of value.
#include <algorithm>
#include <array>
#include <deque>
#include <numeric>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using channels = runtime_test;

template <class Channel>
concept can_send = requires(Channel channel) { channel.send(1); };
template <class Channel>
concept can_receive = requires(Channel channel) { channel.recv(); };

static_assert(can_send<const weft::send_chan<int>> && !can_receive<weft::send_chan<int>>);
static_assert(can_receive<const weft::recv_chan<int>> && !can_send<weft::recv_chan<int>>);
static_assert(!std::convertible_to<weft::recv_chan<int>, weft::chan<int>>);
static_assert(std::derived_from<weft::closed_channel_error, weft::usage_error>);
static_assert(std::same_as<weft::result<int>, std::expected<int, std::error_code>>);

ANY_CALLER_TEST(channels, an_unbuffered_send_waits_for_its_receiver) {
  const weft::chan<int> channel;
  const parked_peer sender{[&] { channel.send(7); }};
  EXPECT_EQ(channel.capacity(), 0U);
  EXPECT_EQ(channel.size(), 0U);
  EXPECT_EQ(channel.recv(), 7);
}

ANY_CALLER_TEST(channels, a_buffer_keeps_order_as_it_wraps) {
  const weft::chan<int> channel{3};
  channel.send(0);
  channel.send(1);
  for (int i = 2; i < 20; ++i) {
    channel.send(i);
    EXPECT_EQ(channel.size(), 3U);
    EXPECT_FALSE(channel.try_send(-1));
    EXPECT_EQ(channel.recv(), i - 2);
  }
}

TEST_F(channels, a_capacity_is_any_integer_but_not_a_negative_one) {
  EXPECT_EQ(weft::chan<int>{0}.capacity(), 0U);
  EXPECT_EQ(weft::chan<int>{std::uint8_t{200}}.capacity(), 200U);
  EXPECT_EQ(weft::chan<int>{std::size_t{5}}.capacity(), 5U);
  EXPECT_EQ(weft::chan<int>{5LL}.capacity(), 5U);
  EXPECT_MISUSE(weft::chan<int>{-1});
  EXPECT_MISUSE(weft::chan<int>{std::int8_t{-1}});
  EXPECT_THROW(weft::chan<int>{SIZE_MAX / 2}, std::exception);
}

ANY_CALLER_TEST(channels, waiting_receivers_are_served_in_order) {
  for (const int capacity : {0, 2}) {
    const weft::chan<int> channel{capacity};
    std::deque<parked_peer> receivers;
    for (int i = 0; i < 5; ++i) receivers.emplace_back([&, i] { EXPECT_EQ(channel.recv(), i); });
    for (int i = 0; i < 5; ++i) EXPECT_TRUE(channel.try_send(i));
    EXPECT_EQ(channel.try_recv(), std::nullopt) << "a value given to a waiter cannot be taken back";
  }
}

ANY_CALLER_TEST(channels, waiting_senders_follow_the_buffer_in_order) {
  for (const int capacity : {0, 2}) {
    const weft::chan<int> channel{capacity};
    for (int i = 0; i < capacity; ++i) channel.send(i);
    std::deque<parked_peer> senders;
    for (int i = capacity; i < 6; ++i) senders.emplace_back([&, i] { channel.send(i); });
    EXPECT_EQ(channel.try_recv(), 0);
    EXPECT_FALSE(channel.try_send(-1)) << "the freed slot belongs to the first waiter";
    for (int i = 1; i < 6; ++i) EXPECT_EQ(channel.try_recv(), i);
  }
}

ANY_CALLER_TEST(channels, a_closed_channel_drains_and_refuses_every_send) {
  const weft::chan<int> channel{4};
  channel.send(1);
  channel.send(2);
  EXPECT_FALSE(channel.closed());
  channel.close();
  EXPECT_TRUE(channel.closed());
  EXPECT_THROW(channel.send(3), weft::closed_channel_error);
  EXPECT_THROW(std::ignore = channel.try_send(3), weft::closed_channel_error);
  EXPECT_THROW(std::ignore = channel.send(live_context(), 3), weft::closed_channel_error);
  EXPECT_THROW(channel.close(), weft::closed_channel_error);
  EXPECT_EQ(channel.recv(), 1);
  EXPECT_EQ(channel.recv(live_context()), 2);
  EXPECT_EQ(channel.recv(), std::nullopt);
  EXPECT_EQ(channel.try_recv(), std::nullopt);
  EXPECT_EQ(error_of(channel.recv(live_context())), weft::errc::closed);
}

ANY_CALLER_TEST(channels, close_wakes_every_waiter) {
  const weft::chan<int> empty;
  const weft::chan<int> full{1};
  full.send(1);
  {
    const parked_peer receiver{[&] { EXPECT_EQ(empty.recv(), std::nullopt); }};
    const parked_peer bounded{[&] { EXPECT_EQ(error_of(empty.recv(live_context())), weft::errc::closed); }};
    const parked_peer sender{[&] { EXPECT_THROW(full.send(2), weft::closed_channel_error); }};
    const parked_peer bounded_sender{[&] { EXPECT_MISUSE(full.send(live_context(), 3)); }};
    empty.close();
    full.close();
  }
  EXPECT_EQ(full.recv(), 1);
  EXPECT_EQ(full.recv(), std::nullopt);
}

ANY_CALLER_TEST(channels, one_way_handles_share_the_channel_and_a_loop_ends_at_close) {
  const weft::chan<int> channel{2};
  const weft::recv_chan<int> input = channel;
  const peer producer{[output = weft::send_chan<int>{channel}] {
    for (int i = 1; i <= 4; ++i) output.send(i * i);
    output.close();
  }};
  std::vector<int> seen;
  for (const int value : input) seen.push_back(value);
  EXPECT_THAT(seen, ElementsAre(1, 4, 9, 16));
}

ANY_CALLER_TEST(channels, leaving_a_loop_early_takes_nothing_more) {
  const weft::chan<int> channel{3};
  for (int i = 0; i < 3; ++i) channel.send(i);
  for (const int value : channel) {
    if (value == 1) break;
  }
  EXPECT_EQ(channel.try_recv(), 2);
}

ANY_CALLER_TEST(channels, a_nil_channel_is_never_ready) {
  const weft::chan<int> nil{nullptr};
  EXPECT_FALSE(nil.try_send(1));
  EXPECT_EQ(nil.try_recv(), std::nullopt);
  EXPECT_EQ(nil.size() + nil.capacity(), 0U);
  EXPECT_FALSE(nil.closed());
  EXPECT_MISUSE(nil.close());
  expect_gives_up([&](const weft::context& context) { return error_of(nil.recv(context)); });
  expect_gives_up([&](const weft::context& context) { return error_of(nil.send(context, 1)); });
}

// NOLINTBEGIN(bugprone-use-after-move): that the value survives is the point.
ANY_CALLER_TEST(channels, a_call_that_gives_up_takes_and_sends_nothing) {
  const weft::chan<std::unique_ptr<int>> channel;
  auto value = std::make_unique<int>(5);
  EXPECT_FALSE(channel.try_send(std::move(value)));
  expect_gives_up([&](const weft::context& context) { return error_of(channel.send(context, std::move(value))); });
  EXPECT_THAT(value, testing::Pointee(5));
  EXPECT_FALSE(channel.try_recv().has_value());
  expect_gives_up([&](const weft::context& context) { return error_of(channel.recv(context)); });
  EXPECT_FALSE(channel.try_send(std::move(value)));
}
// NOLINTEND(bugprone-use-after-move)

ANY_CALLER_TEST(channels, an_ended_context_wins_over_a_ready_channel) {
  const weft::chan<int> channel{2};
  channel.send(1);
  EXPECT_EQ(error_of(channel.recv(ended_context())), std::errc::operation_canceled);
  EXPECT_EQ(error_of(channel.send(ended_context(), 2)), std::errc::operation_canceled);
  EXPECT_EQ(channel.size(), 1U);
}

ANY_CALLER_TEST(channels, an_lvalue_is_copied) {
  const weft::chan<std::string> channel{3};
  std::string text(100, 'x');
  EXPECT_TRUE(channel.try_send(text));
  EXPECT_TRUE(channel.send(live_context(), text));
  channel.send(text);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(channel.recv(), std::string(100, 'x'));
  EXPECT_EQ(text.size(), 100U);
}

TEST_F(channels, the_last_handle_destroys_buffered_values) {
  const auto token = std::make_shared<int>();
  {
    const weft::chan<std::shared_ptr<int>> channel{4};
    for (int i = 0; i < 3; ++i) channel.send(token);
    channel.recv();
    EXPECT_EQ(token.use_count(), 3);
  }
  EXPECT_EQ(token.use_count(), 1);
}

struct move_only {
  explicit move_only(int number) : held{std::make_unique<int>(number)} {}
  move_only(move_only&&) = default;
  move_only& operator=(move_only&&) = delete;
  [[nodiscard]] int get() const { return *held; }
  std::unique_ptr<int> held;
};

struct copy_only {
  explicit copy_only(int number) : text{std::string(40, '0') + std::to_string(number)} {}
  copy_only(const copy_only&) = default;
  copy_only& operator=(const copy_only&) = delete;
  [[nodiscard]] int get() const { return std::stoi(text); }
  std::string text;
};

struct large {
  explicit large(int number) { numbers.fill(number); }
  [[nodiscard]] int get() const { return std::midpoint(numbers.front(), numbers.back()); }
  std::array<int, 2048> numbers{};
};

// Checks every address that it lives at, inside the channel too.
struct alignas(256) over_aligned {
  explicit over_aligned(int number) : held{number} {}
  over_aligned(over_aligned&& other) noexcept : held{other.held} {
    const volatile auto address = reinterpret_cast<std::uintptr_t>(this);
    EXPECT_EQ(address % 256, 0U);
  }
  [[nodiscard]] int get() const { return held; }
  int held;
};

template <class Value>
void carry_values() {
  for (const int capacity : {0, 3}) {
    const weft::chan<Value> channel{capacity};
    const parked_peer sender{[&] {
      for (int i = 0; i < 30; i += 2) {
        channel.send(Value{i});
        weft::select(weft::on_send(channel, Value{i + 1}));
      }
      channel.close();
    }};
    int next = 0;
    const auto check = [&](const auto& value) { EXPECT_EQ(value ? value->get() : -1, next++); };
    check(channel.try_recv());
    check(channel.recv(live_context()));
    weft::select(weft::on_recv(channel, [&](const std::optional<Value>& value) { check(value); }));
    for (const Value& value : channel) check(&value);
    EXPECT_EQ(next, 30);
  }
}

ANY_CALLER_TEST(channels, carry_move_only_values) { carry_values<move_only>(); }
ANY_CALLER_TEST(channels, carry_copy_only_values) { carry_values<copy_only>(); }
ANY_CALLER_TEST(channels, carry_large_values) { carry_values<large>(); }
ANY_CALLER_TEST(channels, carry_over_aligned_values) { carry_values<over_aligned>(); }

TEST_F(channels, a_move_that_throws_ends_the_process) {
  EXPECT_TRUE(died_saying(run_scenario("throwing_move"), {"channel"}));
}

TEST_F(channels, goroutines_and_threads_together_deliver_each_value_once_and_in_order) {
  constexpr int each = scaled(5000, 2000, 500);
  for (const int capacity : {0, 1, 64}) {
    const weft::chan<std::pair<std::size_t, int>> channel{capacity};
    std::atomic<int> total = 0;
    const auto produce = [&](int producer) {
      for (int i = 1; i <= each; ++i) channel.send({static_cast<std::size_t>(producer), i});
    };
    const auto consume = [&](int /*consumer*/) {
      std::array<int, 4> last{};
      for (const auto& [producer, value] : channel) {
        EXPECT_LT(std::exchange(last.at(producer), value), value);
        total += value;
      }
    };
    peer consumers{[&] { in_parallel(3, consume); }};
    peer plain_consumer{[&] { consume(3); }};
    peer plain_producer{[&] { produce(3); }};
    in_parallel(3, produce);
    plain_producer.join();
    channel.close();
    consumers.join();
    plain_consumer.join();
    EXPECT_EQ(total, 2 * each * (each + 1));
  }
}

ANY_CALLER_TEST(channels, time_outs_that_race_with_delivery_lose_nothing) {
  const weft::chan<int> channel;
  const auto soon = [](int i) { return weft::with_timeout(weft::context::background(), 1us * (i % 80)); };
  std::vector<int> sent;
  std::vector<int> received;
  peer sender{[&] {
    for (int i = 0; i < 2000; ++i) {
      if (channel.send(soon(i), i)) sent.push_back(i);
    }
    channel.close();
  }};
  for (int i = 0; !channel.closed(); i += 7) {
    if (const auto value = channel.recv(soon(i))) received.push_back(*value);
  }
  sender.join();
  EXPECT_EQ(sent, received);
}

GOROUTINE_TEST(channels, a_receiver_may_destroy_the_channel_as_soon_as_it_has_its_value) {
  for (int i = 0; i < scaled(20'000, 5000, 500); ++i) {
    const weft::chan<int> channel{i % 2};
    weft::go([channel, i] { channel.send(i); });
    ASSERT_EQ(channel.recv(), i);
  }
}

}  // namespace
}  // namespace weft_test
