// How many processors run fine-grained work: the policy on made-up machines, then fairness under the real one.
#include "preempt/width_policy.hpp"
#include "support/harness.hpp"

namespace weft_test {
namespace {

using weft::os::millisecond;
using weft::preempt::width_policy;
using weft::preempt::work_sample;

using speed_at = std::function<double(std::uint32_t width)>;

work_sample sample_at(std::uint32_t procs, std::uint32_t active, double speed, bool rubs = true) {
  return {.length = millisecond,
          .calls = static_cast<std::uint64_t>(50'000 * speed),
          .friction = rubs && active > 1 ? millisecond / 2 : 0,
          .procs = procs,
          .active = active,
          .fine_grained = true};
}

// The mean speed over two seconds.
double mean_speed(width_policy& policy, std::uint32_t procs, const speed_at& speed) {
  constexpr int samples = 2000;
  double sum = 0;
  std::uint32_t width = procs;
  for (int i = 0; i < samples; ++i) {
    sum += speed(width);
    width = std::min(policy.step(sample_at(procs, width, speed(width))), procs);
  }
  return sum / samples;
}

TEST(width_policy_solo, it_comes_close_to_the_best_width_of_any_shape) {
  const speed_at hot_lock = [](std::uint32_t width) { return width == 1 ? 1.0 : 0.3; };
  const speed_at divisible = [](std::uint32_t width) { return 0.9 * width; };
  const speed_at peak_at_eight = [](std::uint32_t width) { return width <= 8 ? width : 64.0 / width; };
  for (const auto& [procs, speed, best] : {std::tuple{2U, hot_lock, 1.0},
                                           {64, hot_lock, 1.0},
                                           {2, divisible, 1.8},
                                           {64, divisible, 57.6},
                                           {64, peak_at_eight, 8.0}}) {
    width_policy policy;
    EXPECT_GT(mean_speed(policy, procs, speed), 0.85 * best) << procs << " processors, at best " << best;
  }
}

TEST(width_policy_solo, it_follows_a_change_of_work) {
  width_policy policy;
  mean_speed(policy, 2, [](std::uint32_t width) { return 1.0 / width; });
  EXPECT_GT(mean_speed(policy, 2, [](std::uint32_t width) { return width; }), 1.85);
}

TEST(width_policy_solo, work_that_shares_nothing_is_never_narrowed) {
  width_policy policy;
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(policy.step(sample_at(8, 8, 8, false)), width_policy::unlimited);
}

TEST(width_policy_solo, real_work_lifts_the_limit_at_once) {
  width_policy policy;
  mean_speed(policy, 2, [](std::uint32_t width) { return 1.0 / width; });
  ASSERT_TRUE(policy.is_engaged());
  EXPECT_EQ(policy.step({.length = millisecond, .active = 1}), width_policy::unlimited);
  EXPECT_FALSE(policy.is_engaged());
}

TEST(width_policy_solo, trials_that_real_work_cuts_short_grow_rare) {
  width_policy policy;
  int narrow = 0;
  for (std::uint32_t width = 2, left = 2000; left != 0; --left) {
    width = std::min(policy.step(width == 1 ? work_sample{.length = millisecond} : sample_at(2, 2, 1)), 2U);
    narrow += width == 1 ? 1 : 0;
  }
  EXPECT_GT(narrow, 0);
  EXPECT_LT(narrow, 40);
}

using widths = runtime_test;

GOROUTINE_TEST(widths, everything_else_runs_beside_a_hot_channel) {
  const weft::chan<int> values{16};
  std::atomic<bool> stop = false;
  weft::wait_group producers;
  weft::wait_group consumers;
  for (int pair = 0; pair < 4; ++pair) {
    producers.go([&] {
      while (!stop.load(std::memory_order_relaxed)) values.send(1);
    });
    consumers.go([&] {
      while (values.recv()) {
      }
    });
  }
  for (int round = 0; round < 5; ++round) {
    weft::sleep_for(10ms);
    std::atomic<int> arrived = 0;
    in_parallel(2, [&](int /*index*/) {
      for (++arrived; arrived < 2;) std::this_thread::yield();
    });
    bool ran = false;
    weft::blocking([&] { std::jthread{[&] { weft::run([&] { ran = true; }); }}.join(); });
    EXPECT_TRUE(ran);
  }
  stop = true;
  producers.wait();
  values.close();
  consumers.wait();
}

}  // namespace
}  // namespace weft_test
