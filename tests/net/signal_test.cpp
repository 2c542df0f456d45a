// Signals, as subscriptions and as contexts.
#include <array>
#include <csignal>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using signals = runtime_test;
using signals_solo = runtime_test;

sighandler_t handler_of(int number) {
  struct sigaction action{};
  sigaction(number, nullptr, &action);
  return action.sa_handler;
}

ANY_CALLER_TEST(signals, each_subscriber_gets_those_it_asked_for) {
  const auto earlier = std::signal(SIGUSR1, SIG_IGN);
  const std::size_t goroutines = weft::goroutine_count();
  weft::signal_subscription both{SIGUSR1, SIGUSR2};
  weft::signal_subscription one{SIGUSR1};
  EXPECT_EQ(weft::goroutine_count(), goroutines);
  kill(getpid(), SIGUSR2);
  EXPECT_EQ(both.channel().recv(), SIGUSR2);
  kill(getpid(), SIGUSR1);
  EXPECT_EQ(both.channel().recv(), SIGUSR1);
  EXPECT_EQ(one.channel().recv(), SIGUSR1);

  both.stop();
  EXPECT_EQ(both.channel().recv(), std::nullopt);
  EXPECT_EQ(handler_of(SIGUSR2), SIG_DFL);
  kill(getpid(), SIGUSR1);
  EXPECT_EQ(one.channel().recv(), SIGUSR1);
  one.stop();
  EXPECT_EQ(std::signal(SIGUSR1, earlier), SIG_IGN);
}

GOROUTINE_TEST(signals, subscriptions_may_come_and_go_quickly) {
  for (int i = 0; i < 50; ++i) {
    const weft::signal_subscription subscription{SIGUSR1};
    kill(getpid(), SIGUSR1);
    ASSERT_EQ(subscription.channel().recv(), SIGUSR1);
  }
}

TEST_F(signals, some_cannot_be_had) {
  for (const int number : {-1, 0, SIGKILL, SIGSTOP, SIGSEGV, SIGURG, 32, NSIG}) {
    EXPECT_MISUSE(weft::signal_subscription{SIGUSR1, number});
  }
  EXPECT_EQ(handler_of(SIGUSR1), SIG_DFL);
}

GOROUTINE_TEST(signals, a_context_ends_on_sigint_or_sigterm_or_with_its_parent) {
  const weft::context parent = live_context();
  for (const int number : {SIGINT, SIGTERM}) {
    const weft::signal_context interrupt{parent};
    EXPECT_FALSE(interrupt.context().err());
    kill(getpid(), number);
    EXPECT_EQ(interrupt.context().wait(), std::errc::operation_canceled);
    EXPECT_EQ(interrupt.channel().try_recv(), number);
  }
  const weft::signal_context interrupt{parent};
  EXPECT_FALSE(interrupt.context().err());
  parent.cancel();
  EXPECT_TRUE(interrupt.context().err());
}

TEST_F(signals, a_blocked_call_is_restarted) {
  if (under_tsan) GTEST_SKIP() << "TSan runs a handler only once the call has returned";
  const weft::signal_subscription subscription{SIGUSR1};
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  std::atomic<pthread_t> thread{};
  parked_peer reader{[&] {
    thread = pthread_self();
    char byte = 0;
    EXPECT_EQ(read(ends[0], &byte, 1), 0);
  }};
  pthread_kill(thread, SIGUSR1);
  EXPECT_EQ(subscription.channel().recv(), SIGUSR1);
  close(ends[1]);
  reader.join();
  close(ends[0]);
}

TEST_F(signals_solo, waiting_for_a_signal_or_a_child_is_no_deadlock_and_exit_does_not_wait) {
  EXPECT_TRUE(clean(run_scenario("waits_for_signal_and_child")));
}

TEST_F(signals_solo, deadlocks_are_reported_again_after_the_last_subscription) {
  EXPECT_TRUE(died_saying(run_scenario("deadlocks_after_subscription"), {"deadlock"}));
}

}  // namespace
}  // namespace weft_test
