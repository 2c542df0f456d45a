// C++ keeps its meaning across a switch: errno, exceptions, floating-point modes and stacks.
#include <cerrno>
#include <cfenv>
#include <exception>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using switches = runtime_test;
using stacks = runtime_test;
using stacks_solo = runtime_test;

// Flattened, so that the compiler is free to keep errno's address from one thread for use on the next.
[[gnu::flatten]] std::pair<int, int> errno_around(const std::function<void()>& wait) {
  errno = EDOM;
  wait();
  const int carried = errno;
  close(-1);
  return {carried, errno};
}

GOROUTINE_TEST(switches, errno_is_that_of_the_current_thread_after_a_move) {
  EXPECT_EQ(errno_around([] { EXPECT_TRUE(change_thread()); }).second, EBADF);
}

ANY_CALLER_TEST(switches, errno_survives_a_wait) {
  EXPECT_EQ(errno_around([] { weft::sleep_for(1ms); }).first, EDOM);
  in_parallel(20, [](int worker) {
    for (int i = 0; i < 50; ++i) {
      errno = 1000 + worker;
      i % 2 == 0 ? weft::yield() : weft::sleep_for(20us);
      ASSERT_EQ(errno, 1000 + worker);
    }
  });
}

GOROUTINE_TEST(switches, each_goroutine_rethrows_its_own_exception_after_waiting_in_a_catch_block) {
  in_parallel(20, [](int worker) {
    const std::string own = std::to_string(worker);
    const auto wait_and_rethrow = [&] {
      try {
        throw test_error{own};
      } catch (const test_error&) {
        weft::yield();
        change_thread(3);
        throw;
      }
    };
    EXPECT_THAT(wait_and_rethrow, testing::ThrowsMessage<test_error>(testing::StrEq(own)));
    EXPECT_FALSE(std::current_exception());
  });
}

GOROUTINE_TEST(switches, a_wait_during_unwinding_is_invisible_to_others) {
  const auto unwind = [] {
    const auto guard = on_destruction([] {
      in_parallel(10, [](int /*observer*/) { EXPECT_EQ(std::uncaught_exceptions(), 0); });
      EXPECT_TRUE(change_thread());
      EXPECT_EQ(std::uncaught_exceptions(), 1);
    });
    throw test_error{"unwinding"};
  };
  EXPECT_THROW(unwind(), test_error);
  EXPECT_EQ(std::uncaught_exceptions(), 0);
}

[[gnu::noinline]] double third() {
  const volatile double one = 1;
  const volatile double result = one / 3;
  return result;
}

GOROUTINE_TEST(switches, the_rounding_mode_follows_its_goroutine) {
  in_parallel(8, [](int worker) {
    const int mode = worker % 2 == 0 ? FE_UPWARD : FE_DOWNWARD;
    std::fesetround(mode);
    const volatile double before = third();
    for (int i = 0; i < 20; ++i) {
      i % 10 == 0 ? static_cast<void>(change_thread(3)) : weft::yield();
      EXPECT_EQ(std::fegetround(), mode);
      EXPECT_EQ(third(), before);
    }
  });
  in_parallel(8, [](int /*successor*/) { EXPECT_EQ(std::fegetround(), FE_TONEAREST); });
}

TEST_F(switches, a_profiler_can_unwind_from_any_instruction) { EXPECT_TRUE(clean(run_scenario("profiler"))); }

int use_stack(std::size_t stack_size, int kib) {
  return weft::async({.stack_size = stack_size}, [kib] { return descend(kib, &weft::yield); }).get();
}

ANY_CALLER_TEST(stacks, have_the_size_asked_for_rounded_up) {
  EXPECT_EQ(use_stack(0, 180), 180);
  EXPECT_EQ(use_stack(1, 4), 4);
  EXPECT_EQ(use_stack((std::size_t{512} << 10) + 1, 700), 700);
  EXPECT_EQ(use_stack(std::size_t{16} << 20, 10'000), 10'000);
}

TEST_F(stacks, the_largest_is_one_gibibyte) {
  constexpr std::size_t largest = std::size_t{1} << 30;
  EXPECT_EQ(use_stack(largest, 100), 100);
  EXPECT_MISUSE(use_stack(largest + 1, 1));
  EXPECT_MISUSE(use_stack(SIZE_MAX, 1));
}

GOROUTINE_TEST(stacks, of_mixed_sizes_do_not_overlap) {
  in_parallel(scaled(600, 600, 150), [](int i) {
    const int kib = 32 << (i % 4);
    EXPECT_EQ(use_stack(static_cast<std::size_t>(kib) << 10, kib / 2), kib / 2);
  });
}

TEST_F(stacks_solo, an_overflow_among_many_goroutines_names_the_culprit_and_the_remedy) {
  const outcome result = run_scenario("overflow_in_a_crowd");
  EXPECT_TRUE(died_saying(result, {"stack overflow", "goroutine " + result.out, "diver", "256 KiB", "stack_size"}));
}

TEST_F(stacks_solo, a_frame_larger_than_the_guard_cannot_step_over_it) {
  EXPECT_TRUE(died_saying(run_scenario("overflow_by_one_frame"), {"stack overflow", "leaper", "64 KiB"}));
}

TEST_F(stacks_solo, a_million_goroutines_can_be_parked) {
  if (sanitized) GTEST_SKIP() << "the sanitizers cannot hold that many stacks";
  EXPECT_TRUE(clean(run_scenario("million_parked")));
}

TEST_F(stacks_solo, memory_goes_back_after_a_burst) {
  if (sanitized) GTEST_SKIP() << "the sanitizers keep freed memory";
  EXPECT_TRUE(clean(run_scenario("memory_burst")));
}

}  // namespace
}  // namespace weft_test
