// Contexts, and the groups that wait for goroutines.
#include <stop_token>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using contexts = runtime_test;
using wait_groups = runtime_test;
using task_groups = runtime_test;

TEST_F(contexts, the_background_never_ends) {
  auto background = weft::context::background();
  EXPECT_MISUSE(background.cancel());
  EXPECT_FALSE(background.err());
  EXPECT_FALSE(background.deadline());
  EXPECT_FALSE(background.stop_token().stop_requested());
  EXPECT_EQ(background.value<int>(), nullptr);
}

ANY_CALLER_TEST(contexts, cancel_ends_descendants_and_runs_their_callbacks_before_it_returns) {
  const auto root = live_context();
  auto middle = weft::with_cancel(root);
  const auto sibling = weft::with_cancel(root);
  const auto leaf = weft::with_timeout(weft::with_value(middle, 1), 1h);
  int callbacks = 0;
  const std::stop_callback callback{leaf.stop_token(), [&] { ++callbacks; }};
  const parked_peer waiter{[&] { EXPECT_EQ(leaf.wait(), std::errc::operation_canceled); }};
  middle.cancel();
  EXPECT_EQ(callbacks, 1);
  middle.cancel();
  EXPECT_EQ(callbacks, 1);
  EXPECT_EQ(leaf.err(), std::errc::operation_canceled);
  EXPECT_TRUE(middle.stop_token().stop_requested());
  EXPECT_EQ(weft::with_timeout(leaf, 1h).err(), std::errc::operation_canceled);
  EXPECT_FALSE(root.err());
  EXPECT_FALSE(sibling.err());
}

ANY_CALLER_TEST(contexts, a_deadline_ends_descendants_and_the_first_cause_stays) {
  const auto deadline = steady_clock::now() + 3ms;
  auto parent = weft::with_deadline(weft::context::background(), deadline);
  const auto child = weft::with_timeout(parent, 1h);
  EXPECT_EQ(child.deadline(), deadline);
  EXPECT_EQ(weft::with_cancel(child).deadline(), deadline);
  EXPECT_EQ(weft::with_deadline(parent, deadline - 1ms).deadline(), deadline - 1ms);
  EXPECT_EQ(child.wait(), std::errc::timed_out);
  EXPECT_GE(steady_clock::now(), deadline);
  parent.cancel();
  EXPECT_EQ(parent.err(), std::errc::timed_out);
  EXPECT_EQ(child.err(), std::errc::timed_out);
}

TEST_F(contexts, a_deadline_passes_though_nobody_waits) {
  const auto polled = brief_context();
  EXPECT_TRUE(eventually([&] { return polled.err() == std::errc::timed_out; }));
  const auto watched = weft::with_cancel(brief_context());
  const weft::chan<bool> called{1};
  const std::stop_callback callback{watched.stop_token(), [&] { called.send(true); }};
  EXPECT_EQ(called.recv(), true);
}

TEST_F(contexts, past_deadlines_have_ended_and_huge_ones_never_do) {
  const auto root = weft::context::background();
  EXPECT_EQ(weft::with_timeout(root, 0s).err(), std::errc::timed_out);
  EXPECT_EQ(weft::with_timeout(root, std::chrono::hours::min()).err(), std::errc::timed_out);
  EXPECT_EQ(weft::with_deadline(root, weft::time_point::min()).err(), std::errc::timed_out);
  EXPECT_FALSE(weft::with_timeout(root, std::chrono::hours::max()).err());
  EXPECT_FALSE(weft::with_timeout(root, std::chrono::duration<double>{1e300}).err());
  EXPECT_FALSE(weft::with_deadline(root, weft::time_point::max()).err());
}

TEST_F(contexts, values_are_found_by_type_and_the_nearest_wins) {
  const auto outer = weft::with_value(weft::with_value(live_context(), 1), std::make_unique<int>(9));
  const auto inner = weft::with_cancel(weft::with_value(outer, 2));
  EXPECT_THAT(outer.value<int>(), testing::Pointee(1));
  EXPECT_THAT(inner.value<int>(), testing::Pointee(2));
  EXPECT_THAT(inner.value<std::unique_ptr<int>>(), testing::Pointee(testing::Pointee(9)));
  EXPECT_EQ(inner.value<long>(), nullptr);
}

TEST_F(contexts, dropping_a_handle_frees_and_cancels_nothing) {
  const auto token = std::make_shared<int>();
  const auto root = live_context();
  std::stop_token stop;
  {
    const auto child = weft::with_cancel(weft::with_timeout(weft::with_value(root, token), 1h));
    stop = child.stop_token();
    EXPECT_EQ(token.use_count(), 2) << "a child keeps its ancestors alive";
    EXPECT_FALSE(child.err());
  }
  EXPECT_EQ(token.use_count(), 1);
  EXPECT_FALSE(stop.stop_requested());
}

ANY_CALLER_TEST(contexts, a_deep_chain_is_searched_cancelled_and_freed_without_recursion) {
  auto root = weft::with_cancel(weft::with_value(weft::context::background(), 'r'));
  weft::context leaf = root;
  for (int i = 0; i < scaled(100'000, 30'000, 10'000); ++i) {
    leaf = i % 2 == 0 ? weft::with_cancel(leaf) : weft::with_value(leaf, i);
  }
  EXPECT_THAT(leaf.value<char>(), testing::Pointee('r'));
  const parked_peer waiter{[&] { EXPECT_EQ(leaf.wait(), std::errc::operation_canceled); }};
  root.cancel();
  EXPECT_EQ(leaf.err(), std::errc::operation_canceled);
}

ANY_CALLER_TEST(contexts, a_stop_callback_may_use_its_own_context) {
  auto parent = live_context();
  auto child = weft::with_cancel(parent);
  std::error_code seen;
  const std::stop_callback callback{child.stop_token(), [&] {
                                      child.cancel();
                                      parent.cancel();
                                      seen = weft::with_cancel(child).err();
                                    }};
  parent.cancel();
  EXPECT_EQ(seen, std::errc::operation_canceled);
}

GOROUTINE_TEST(contexts, racing_cancels_each_return_with_every_descendant_ended) {
  for (int round = 0; round < scaled(300, 100, 30); ++round) {
    auto root = live_context();
    in_parallel(4, [&](int /*worker*/) {
      std::vector<weft::context> kept;
      for (int i = 0; i < 20; ++i) {
        kept.push_back(weft::with_cancel(weft::with_cancel(root)));
        std::ignore = weft::with_timeout(root, 10us).stop_token();
      }
      root.cancel();
      for (const auto& child : kept) EXPECT_EQ(child.err(), std::errc::operation_canceled);
    });
  }
}

ANY_CALLER_TEST(wait_groups, release_every_waiter_at_zero_and_can_be_reused) {
  weft::wait_group group;
  group.wait();
  for (int round = 0; round < 2; ++round) {
    group.add(std::size_t{2});
    expect_gives_up([&](const weft::context& context) { return error_of(group.wait(context)); });
    const parked_peer first{[&] { group.wait(); }};
    group.done();
    const parked_peer second{[&] { EXPECT_TRUE(group.wait(live_context())); }};
    group.done();
  }
  EXPECT_EQ(error_of(group.wait(ended_context())), std::errc::operation_canceled);
}

ANY_CALLER_TEST(wait_groups, a_done_too_many_throws_and_changes_nothing) {
  weft::wait_group group;
  EXPECT_MISUSE(group.done());
  EXPECT_MISUSE(group.add(-1));
  std::string name;
  group.go({.name = "member"}, [&] { name = weft::goroutine_name(); });
  group.wait();
  EXPECT_EQ(name, "member");
}

ANY_CALLER_TEST(wait_groups, wait_covers_the_destruction_of_the_callable) {
  weft::wait_group group;
  bool destroyed = false;
  group.go([held = on_destruction([&] {
              weft::sleep_for(2ms);
              destroyed = true;
            })] {});
  group.wait();
  EXPECT_TRUE(destroyed);
}

ANY_CALLER_TEST(task_groups, the_first_exception_cancels_the_rest_and_is_rethrown) {
  const auto parent = live_context();
  weft::task_group group{parent};
  bool follower_ended = false;
  group.go([&] {
    EXPECT_EQ(group.context().wait(), std::errc::operation_canceled);
    follower_ended = true;
    throw std::logic_error{"second"};
  });
  group.go({.name = "first"}, [owned = std::make_unique<int>()] { throw test_error{weft::goroutine_name()}; });
  EXPECT_THAT([&] { group.wait(); }, testing::ThrowsMessage<test_error>(testing::StrEq("first")));
  EXPECT_TRUE(follower_ended);
  EXPECT_FALSE(parent.err());
}

ANY_CALLER_TEST(task_groups, follow_their_parent_and_a_wait_can_give_up) {
  auto parent = live_context();
  weft::task_group group{parent};
  group.go([&] { EXPECT_EQ(group.context().wait(), std::errc::operation_canceled); });
  expect_gives_up([&](const weft::context& context) { return error_of(group.wait(context)); });
  parent.cancel();
  EXPECT_TRUE(group.wait(live_context()));
}

ANY_CALLER_TEST(task_groups, a_limit_bounds_how_many_run) {
  weft::task_group group;
  EXPECT_MISUSE(group.set_limit(-1));
  group.set_limit(3);
  std::atomic<int> inside = 0;
  std::atomic<int> finished = 0;
  for (int i = 0; i < 50; ++i) {
    group.go([&] {
      EXPECT_LE(++inside, 3);
      weft::sleep_for(100us);
      --inside;
      ++finished;
    });
  }
  group.wait();
  EXPECT_EQ(finished, 50);
}

ANY_CALLER_TEST(task_groups, a_start_that_gives_up_at_the_limit_starts_nothing) {
  const weft::chan<int> gate;
  weft::task_group group;
  group.set_limit(1);
  group.go([&] { gate.recv(); });
  expect_gives_up([&](const weft::context& context) { return error_of(group.go(context, [] { FAIL(); })); });
  gate.close();
}

ANY_CALLER_TEST(task_groups, the_destructor_waits_and_cancels_only_when_unwinding) {
  std::optional<std::error_code> seen;
  {
    weft::task_group group;
    group.go([&, context = group.context()] {
      weft::sleep_for(2ms);
      seen = context.err();
    });
  }
  EXPECT_EQ(seen, std::error_code{});
  const auto unwind = [&] {
    weft::task_group group;
    group.go([&, context = group.context()] { seen = error_of(weft::sleep_for(context, patience)); });
    throw test_error{"unwinding"};
  };
  EXPECT_THROW(unwind(), test_error);
  EXPECT_EQ(seen, std::make_error_code(std::errc::operation_canceled));
}

TEST_F(task_groups, an_error_that_nobody_collects_is_printed) {
  EXPECT_TRUE(warned_once(run_scenario("uncollected_error"), "nobody asked"));
}

}  // namespace
}  // namespace weft_test
