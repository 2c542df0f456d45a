// The balancer and the balanced pool, under real concurrency.
#include <weft/balanced_pool.hpp>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using balancers = runtime_test;

const std::vector<weft::backend> three{{"a", 5}, {"b", 3}, {"c", 2}};

GOROUTINE_TEST(balancers, give_exact_shares_to_concurrent_callers) {
  weft::balancer backends{three, {.name = "web"}};
  std::array<std::atomic<int>, 3> picks{};
  in_parallel(10, [&](int) {
    for (int i = 0; i < 1000; ++i) {
      weft::balancer::attempt attempt = backends.pick();
      ++picks.at(attempt.index());
      attempt.succeeded();
    }
  });
  EXPECT_THAT((std::array{picks[0].load(), picks[1].load(), picks[2].load()}), ElementsAre(5000, 3000, 2000));
  EXPECT_THAT(weft::metrics::prometheus_text(),
              HasSubstr(R"(weft_backend_attempts_total{backend="b",balancer="web"} 3000)"));
}

TEST_F(balancers, an_attempt_visits_each_back_end_once) {
  weft::balancer backends{three};
  weft::balancer::attempt attempt = backends.pick();
  std::vector<std::size_t> visited;
  do {
    visited.push_back(attempt.index());
    attempt.failed();
    attempt.failed();
  } while (attempt.try_another());
  EXPECT_THAT(visited, ElementsAre(0, 1, 2));
  for (const weft::backend_stats& each : backends.stats()) EXPECT_EQ(each.failures, 1);
}

TEST_F(balancers, a_success_brings_back_an_ejected_back_end_that_was_the_last_resort) {
  weft::balancer backends{{{"a", 1}}, {.ejection = 1h, .max_ejection = 1h}};
  weft::balancer::attempt early = backends.pick();
  backends.pick().failed();
  early.succeeded();
  EXPECT_TRUE(backends.stats()[0].ejected);
  backends.pick().succeeded();
  EXPECT_FALSE(backends.stats()[0].ejected);
}

TEST_F(balancers, refuse_impossible_settings) {
  using list = std::vector<weft::backend>;
  for (const list& bad : {list{}, list{{"a", 0}}, list{{"a", 1'000'001}}, list{{"a", 1}, {"a", 2}}}) {
    EXPECT_MISUSE(weft::balancer{bad});
  }
  EXPECT_MISUSE(weft::balancer(three, {.ejection = 1min}));
  weft::balancer backends{{{"a", 1}, {"b", 0}}};
  EXPECT_MISUSE(backends.set_weight(0, 0));
  EXPECT_MISUSE(backends.set_weight(2, 1));
  EXPECT_MISUSE(backends.set_weight(1, -1));
  EXPECT_EQ(backends.pick().index(), 0);
}

ANY_CALLER_TEST(balancers, a_balanced_pool_leaves_a_dead_back_end_and_returns_to_it) {
  std::atomic<bool> a_is_up{true};
  const auto connect = [&](const weft::context&, const std::string& name) -> weft::result<std::string> {
    if (name == "a" && !a_is_up) return std::unexpected{std::make_error_code(std::errc::connection_refused)};
    return name;
  };
  weft::balanced_pool<std::string> pool{three, {}, {.ejection = 1ms, .max_ejection = 2ms}, connect};
  std::string names;
  for (int i = 0; i < 10; ++i) names += *pool.acquire(weft::tier::read).value();
  EXPECT_EQ(names, "abcaabacba");

  a_is_up = false;
  pool.acquire().value().discard();
  EXPECT_TRUE(pool.backends().stats()[0].ejected);
  EXPECT_TRUE(eventually([&] {
    EXPECT_NE(*pool.acquire().value(), "a");
    return pool.pool_of(0).stats().open_failures > 1;
  }));
  EXPECT_EQ(pool.pool_of(0).stats(weft::tier::read).open, 0);
  a_is_up = true;
  EXPECT_TRUE(eventually([&] { return pool.acquire().value().backend_index() == 0; }));
  EXPECT_FALSE(pool.backends().stats()[0].ejected);
  pool.close();
  EXPECT_EQ(error_of(pool.acquire()), weft::errc::closed);
}

GOROUTINE_TEST(balancers, a_balanced_pool_passes_on_the_last_exception) {
  const auto connect = [](const weft::context&, const std::string& name) -> int { throw test_error{name}; };
  weft::balanced_pool<int> pool{three, {}, {}, connect, [](int) { return true; }};
  EXPECT_THAT([&] { static_cast<void>(pool.acquire()); }, testing::ThrowsMessage<test_error>("c"));
  for (const weft::backend_stats& each : pool.backends().stats()) EXPECT_TRUE(each.ejected);
}

}  // namespace
}  // namespace weft_test
