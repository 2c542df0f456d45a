// The decisions of pools and balancers, on tables and a fake clock.
#include <cmath>

#include "policy/rotation.hpp"
#include "policy/tier_account.hpp"
#include "support/harness.hpp"

namespace weft_test {
namespace {

using namespace weft::policy;
using weft::tier;
using weft::detail::never;
using weft::detail::to_nanos;

TEST(pool_rules, credit_doubles_and_halves_within_its_bounds) {
  struct row {
    std::size_t credit;
    double load;
    std::size_t next;
  };
  for (const row& each : std::initializer_list<row>{
           {2, 0.81, 4}, {2, 0.8, 2}, {2, 0.3, 2}, {4, 0.29, 2}, {1, 0, 1}, {12, 1.5, 16}, {16, 1, 16}, {5, 0, 2}}) {
    EXPECT_EQ(next_credit({}, each.credit, each.load), each.next) << each.credit << " at " << each.load;
  }
  EXPECT_EQ(next_credit({.minimum = 0}, 1, 0), 0);
  EXPECT_EQ(next_credit({.minimum = 0}, 0, 1), 1);
  EXPECT_EQ(next_credit({.base = 0, .minimum = 0, .maximum = 0}, 0, 1), 0);
}

TEST(pool_rules, failures_grow_a_tier_and_calm_shrinks_it) {
  struct row {
    std::size_t size;
    demand seen;
    std::size_t next;
  };
  for (const row& each : std::initializer_list<row>{{8, {1000, 6, 1}, 10},
                                                    {8, {1000, 5, 1}, 8},
                                                    {15, {1, 1, 1}, 16},
                                                    {16, {1000, 0, 0.29}, 12},
                                                    {16, {1000, 1, 0.1}, 16},
                                                    {16, {1000, 0, 0.3}, 16},
                                                    {9, {}, 8},
                                                    {8, {}, 8}}) {
    EXPECT_EQ(next_size({}, 8, each.size, each.seen), each.next) << each.size << ", " << each.seen.failures;
  }
  EXPECT_EQ(next_size({}, 1, 1, {1, 1, 1}), 2);
  EXPECT_EQ(next_size({.max_size = 8}, 8, 8, {1, 1, 1}), 8);
}

TEST(pool_rules, reclaim_takes_a_share_of_the_unneeded) {
  EXPECT_EQ(reclaimable({}, 0.5, 8, 8), 0);
  EXPECT_EQ(reclaimable({}, 0.51, 8, 8), 4);
  EXPECT_EQ(reclaimable({}, 1, 1, 8), 1);
  EXPECT_EQ(reclaimable({}, 0.9, 0, 8), 0);
  EXPECT_EQ(reclaimable({.keep = 7}, 1, 8, 8), 1);
  EXPECT_EQ(reclaimable({.keep = 9}, 1, 8, 8), 0);
  EXPECT_EQ(reclaimable({.share = 0.07}, 1, 100, 100), 7);
}

TEST(pool_rules, a_place_is_the_tiers_own_or_on_credit) {
  struct row {
    const char* what;
    weft::tier_stats read, write, mixed;
    std::optional<tier> owner;
  };
  const weft::tier_stats spare{.size = 4};
  const weft::tier_stats full{.size = 4, .in_use = 4, .credit = 2};
  for (const row& each : std::initializer_list<row>{
           {"its own first", spare, spare, spare, tier::write},
           {"then mixed", spare, full, spare, tier::mixed},
           {"then read", spare, full, full, tier::read},
           {"nothing spare", full, full, full, {}},
           {"no credit", spare, {.size = 4, .in_use = 6, .borrowed = 2, .credit = 2}, spare, {}},
           {"half is lent", {.size = 4, .lent = 2}, full, full, {}},
           {"the lender has a queue", {.size = 4, .waiting = 1}, full, full, {}},
           {"its own are lent", spare, {.size = 4, .lent = 2, .in_use = 2, .credit = 1}, full, tier::read}}) {
    EXPECT_EQ(choose_owner({}, {&each.read, &each.write, &each.mixed}, tier::write), each.owner) << each.what;
  }
  EXPECT_EQ(choose_owner({.write = {.borrows_from = {tier::mixed}}}, {&spare, &full, &full}, tier::write),
            std::nullopt);
}

TEST(pool_periods, credit_follows_the_mean_load_of_a_minute) {
  const weft::tier_options options;
  tier_account account{options, 0};
  const auto hold = [&](std::size_t in_use, std::chrono::seconds until) {
    account.counts.in_use = in_use;
    static_cast<void>(account.advance(to_nanos(until)));
    return account.counts.credit;
  };
  EXPECT_EQ(hold(4, 49s), 2);
  EXPECT_EQ(hold(0, 59s), 2);
  EXPECT_EQ(hold(0, 60s), 4);  // 49 of 60 s
  EXPECT_EQ(hold(4, 107s), 4);
  EXPECT_EQ(hold(0, 120s), 4);  // 47 of 60 s
  EXPECT_EQ(hold(4, 600s), 16);
  EXPECT_EQ(hold(1, 720s), 4);
  EXPECT_EQ(account.counts.busy_time.count(), (4 * (49 + 47 + 480)) + 120);
  EXPECT_EQ(hold(0, 24h * 36500), 1);
}

TEST(pool_periods, failures_count_for_one_minute) {
  const weft::tier_options options;
  tier_account account{options, 0};
  account.counts.in_use = 4;
  for (int i = 0; i < 100; ++i) account.note_attempt(i == 0);
  for (const auto& [when, size] : {std::pair{59s, 4}, {60s, 5}, {180s, 5}}) {
    static_cast<void>(account.advance(to_nanos(when)));
    EXPECT_EQ(account.counts.size, size);
  }
  account.counts.in_use = 0;
  static_cast<void>(account.advance(to_nanos(240s)));
  EXPECT_EQ(account.counts.size, 4);
}

TEST(pool_periods, a_long_wait_ends_its_period_with_an_alarm) {
  const weft::tier_options options;
  tier_account account{options, 0};
  account.note_wait(to_nanos(50ms));
  EXPECT_EQ(account.next_review(), never);
  EXPECT_FALSE(account.advance(to_nanos(5s)).alarm);
  account.note_wait(to_nanos(51ms));
  EXPECT_EQ(account.next_review(), to_nanos(10s));
  EXPECT_FALSE(account.advance(to_nanos(9s)).alarm);
  const review first = account.advance(to_nanos(10s));
  EXPECT_EQ(first.alarm, to_nanos(51ms));
  EXPECT_TRUE(first.alarm_is_new);
  const review still_queued = account.advance(to_nanos(15s), to_nanos(12s));
  EXPECT_EQ(still_queued.alarm, to_nanos(3s));
  EXPECT_FALSE(still_queued.alarm_is_new);
  EXPECT_FALSE(account.advance(to_nanos(20s)).alarm);
  EXPECT_FALSE(account.counts.alarmed);
}

TEST(pool_periods, reclaim_is_lazy_and_then_needs_no_timer) {
  const weft::tier_options options{.size = 8, .idle = {.keep = 1}};
  tier_account account{options, 0};
  EXPECT_EQ(account.next_review(), never);
  account.counts.open = account.counts.idle = 8;
  std::vector<std::size_t> closed;
  while (account.next_review() != never && closed.size() < 10) {
    EXPECT_EQ(account.next_review(), to_nanos(30s * (closed.size() + 1)));
    closed.push_back(account.advance(account.next_review()).reclaim);
  }
  EXPECT_THAT(closed, ElementsAre(0, 4, 2, 1));

  tier_account mostly_leased{options, 0};
  mostly_leased.counts.open = 8;
  mostly_leased.counts.idle = 4;
  EXPECT_EQ(mostly_leased.next_review(), never);
}

// The names of the next `count` picks, none of which gets an outcome.
std::string turns(rotation& backends, int count, nanos now = 0) {
  std::string names;
  for (int i = 0; i < count; ++i) names += static_cast<char>('a' + backends.pick(now)->index);
  return names;
}

TEST(rotation_rules, is_smooth_and_exact) {
  rotation backends{{{"a", 5}, {"b", 1}, {"c", 1}, {"d", 0}}, {}};
  EXPECT_EQ(turns(backends, 14), "aabacaaaabacaa");
  backends.set_weight(0, 0);
  backends.set_weight(3, 2);
  EXPECT_EQ(turns(backends, 8), "dbcddbcd");
}

TEST(rotation_rules, ejects_probes_and_recovers) {
  rotation backends{{{"a", 2}, {"b", 1}}, {.max_ejection = 3s}};
  const auto early = *backends.pick(0);
  backends.failed(early, 0);
  backends.succeeded(early);  // from before the ejection
  nanos now = 0;
  for (const auto ejection : {1s, 2s, 3s, 3s}) {
    now += to_nanos(ejection);
    EXPECT_EQ(turns(backends, 3, now - 1), "bbb");
    const auto probe = *backends.pick(now);
    EXPECT_EQ(probe.index, 0);
    EXPECT_EQ(turns(backends, 3, now), "bbb");
    backends.failed(probe, now);
  }
  EXPECT_EQ(turns(backends, 2, now += to_nanos(3s)), "ab");  // this probe is never heard of again
  backends.succeeded(*backends.pick(now += to_nanos(3s)));
  backends.failed(early, now);
  EXPECT_EQ(backends.stats()[0].effective_weight, 0);
  EXPECT_EQ(turns(backends, 1, now), "b");
  EXPECT_NEAR(static_cast<double>(std::ranges::count(turns(backends, 300, now), 'a')), 200, 1);
  EXPECT_EQ(backends.stats()[0].ejections, 1);
}

TEST(rotation_rules, counts_failures_within_their_period) {
  rotation backends{{{"a", 9}, {"b", 1}}, {.max_failures = 3}};
  const auto picked = *backends.pick(0);
  backends.failed(picked, 0);
  EXPECT_EQ(backends.stats()[0].effective_weight, 6);
  for (const auto when : {9s, 10s, 11s}) backends.failed(picked, to_nanos(when));
  EXPECT_FALSE(backends.stats()[0].ejected);
  backends.failed(picked, to_nanos(19s));
  EXPECT_TRUE(backends.stats()[0].ejected);

  rotation patient{{{"a", 1}, {"b", 1}}, {.max_failures = 0}};
  patient.failed(*patient.pick(0), 0);
  EXPECT_EQ(turns(patient, 4), "baba");
}

TEST(rotation_rules, falls_back_on_the_ejected) {
  rotation backends{{{"a", 2}, {"b", 1}, {"c", 0}}, {}};
  backends.failed(*backends.pick(0), 0);
  EXPECT_EQ(backends.pick(0, {false, true, false})->index, 0);
  EXPECT_FALSE(backends.pick(0, {true, true, false}));
  backends.failed(*backends.pick(0), 0);
  EXPECT_EQ(turns(backends, 6), "abaaba");
  backends.succeeded(*backends.pick(0));
  EXPECT_EQ(turns(backends, 3), "aaa");
}

TEST(rotation_rules, the_ejection_of_a_heavy_back_end_leaves_the_rest_fair) {
  rotation backends{{{"a", 1000}, {"b", 1}, {"c", 1}}, {}};
  turns(backends, 400);
  backends.failed(*backends.pick(0), 0);
  EXPECT_EQ(turns(backends, 4), "bcbc");
}

}  // namespace
}  // namespace weft_test
