// What the runtime tells about goroutines: the dump, the deadlock report, and races under TSan.
#include "support/harness.hpp"

namespace weft_test {
namespace {

using dumps = runtime_test;
using deadlocks = runtime_test;
using sanitizers_solo = runtime_test;

// Starts `wait` as a named goroutine, checks its header in the dump, then calls `release` and joins it.
void expect_header(const std::string& status, const std::function<void()>& wait, const std::function<void()>& release) {
  const weft::chan<std::uint64_t> ids{1};
  auto waiter = weft::async({.name = "the waiter"}, [&] {
    ids.send(weft::goroutine_id());
    wait();
  });
  const std::string header = "goroutine " + std::to_string(ids.recv().value_or(0)) + " [" + status + "]: the waiter\n";
  EXPECT_TRUE(eventually([&] { return weft::debug::goroutine_dump().contains(header); }, 5s))
      << header << "is not in\n"
      << weft::debug::goroutine_dump();
  release();
  waiter.get();
}

void expect_reason(const std::string& reason, std::invocable<const weft::context&> auto wait) {
  auto context = live_context();
  expect_header(reason, [&] { std::ignore = wait(context); }, [&] { context.cancel(); });
}

ANY_CALLER_TEST(dumps, give_the_reason_of_a_wait_on_channels_or_time) {
  const weft::chan<int> channel;
  const weft::chan<int> other;
  const auto receive = [&] { channel.recv(); };
  const auto send = [&] { channel.send(1); };
  expect_header("chan receive", receive, send);
  expect_header("chan send", send, receive);
  expect_header("select", [&] { weft::select(weft::on_recv(channel), weft::on_recv(other)); }, send);
  expect_reason("sleep", [](const weft::context& context) { return weft::sleep_for(context, 1h); });
  const auto receive_locked = [&] {
    const weft::os_thread_lock lock;
    receive();
  };
  expect_header("chan receive, locked to thread", receive_locked, send);
}

TEST_F(dumps, give_the_reason_of_a_wait_on_a_lock_or_group) {
  weft::mutex mutex;
  weft::shared_mutex shared;
  weft::semaphore semaphore{0};
  weft::wait_group group;
  const std::scoped_lock held{mutex, shared};
  group.add(1);
  expect_reason("sync.Mutex.Lock", [&](const weft::context& context) { return mutex.lock(context); });
  expect_reason("sync.RWMutex.Lock", [&](const weft::context& context) { return shared.lock(context); });
  expect_reason("sync.RWMutex.RLock", [&](const weft::context& context) { return shared.lock_shared(context); });
  expect_reason("semacquire", [&](const weft::context& context) { return semaphore.acquire(context); });
  expect_reason("sync.WaitGroup.Wait", [&](const weft::context& context) { return group.wait(context); });
  expect_reason("sync.Cond.Wait", [](const weft::context& context) {
    weft::mutex own;
    std::unique_lock lock{own};
    return weft::condition_variable{}.wait(context, lock);
  });
  group.done();
}

TEST_F(dumps, show_a_blocked_thread_as_a_system_call) {
  std::atomic<bool> released = false;
  const auto release = [&] {
    released = true;
    released.notify_one();
  };
  expect_header("syscall", [&] { weft::blocking([&] { released.wait(false); }); }, release);
}

GOROUTINE_TEST(dumps, list_the_caller_as_running_and_leave_out_the_dead) {
  EXPECT_EQ(dumped_status(weft::goroutine_id()), "running");
  const std::uint64_t dead = weft::async(&weft::goroutine_id).get();
  EXPECT_TRUE(eventually([&] { return dumped_status(dead).empty(); }));
}

ANY_CALLER_TEST(dumps, can_be_taken_while_goroutines_come_and_go) {
  const peer churn{[] {
    for (int i = 0; i < scaled(5000, 2000, 300); ++i) {
      weft::async({.name = std::string(100, 'c')}, &weft::yield).get();
    }
  }};
  while (!churn.finished()) {
    EXPECT_THAT(weft::debug::goroutine_dump(), Not(HasSubstr(std::string(1, '\0'))));
    weft::yield();
  }
}

constexpr const char* deadlock_message = "fatal error: all goroutines are asleep - deadlock!";

TEST_F(deadlocks, are_reported_with_a_dump_and_status_2) {
  const outcome result = run_scenario("deadlock");
  EXPECT_EQ(result.status, 2);
  for (const char* text : {deadlock_message, "[chan receive (nil chan)]: reader", "[chan send (nil chan)]: writer",
                           "[select (no cases)]: chooser", "[chan receive, locked to thread]: locked"}) {
    EXPECT_THAT(result.err, HasSubstr(text));
  }
}

TEST_F(deadlocks, are_reported_once_the_last_possible_waker_has_gone) {
  const outcome result = run_scenario("late_deadlock");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr(deadlock_message));
}

TEST_F(deadlocks, are_not_reported_while_a_timer_or_any_thread_may_yet_wake_someone) {
  EXPECT_TRUE(clean(run_scenario("no_deadlock")));
}

TEST_F(sanitizers_solo, tsan_reports_a_race_with_both_stacks_even_on_one_thread) {
  if (!under_tsan) GTEST_SKIP() << "needs TSan";
  for (const char* procs : {"WEFT_MAXPROCS=1", "WEFT_MAXPROCS=4"}) {
    const outcome result = run_scenario("data_race", {procs});
    EXPECT_NE(result.status, 0) << procs;
    for (const char* text : {"data race", "first_racer", "second_racer"}) EXPECT_THAT(result.err, HasSubstr(text));
  }
}

}  // namespace
}  // namespace weft_test
