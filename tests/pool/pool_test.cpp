// Pools under real concurrency: tiers, queues, factories that misbehave, the policies' timers, and the end of a pool.
#include <random>
#include <set>

#include <weft/blocking_pool.hpp>
#include <weft/pool.hpp>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using pools = runtime_test;
using weft::tier;

struct census {
  std::atomic<int> made{0};
  std::atomic<int> alive{0};
  std::atomic<int> most_alive{0};
};

// It cannot be moved, which a pool must not need.
struct resource {
  resource(census& all, tier made_for) : everyone(all), owner(made_for), number(++all.made) {
    const int alive = ++all.alive;
    for (int most = all.most_alive; most < alive && !all.most_alive.compare_exchange_weak(most, alive);) {
    }
  }
  resource(const resource&) = delete;
  resource& operator=(const resource&) = delete;
  ~resource() { --everyone.alive; }

  census& everyone;
  tier owner;
  int number;
  int uses = 0;
  bool is_broken = false;
};

using test_pool = weft::pool<resource>;
using test_lease = weft::lease<resource>;

auto factory(census& all) {
  return [&all](const weft::context&, tier which) { return resource{all, which}; };
}

weft::pool_options only_mixed(weft::tier_options mixed) {
  if (mixed.timeout.length() == weft::tier_options{}.timeout.length()) mixed.timeout = std::chrono::hours::max();
  return {.read = {.size = 0}, .write = {.size = 0}, .mixed = std::move(mixed), .on_alarm = [](const auto&) {}};
}

std::vector<test_lease> take(test_pool& from, int count, tier which = tier::mixed) {
  std::vector<test_lease> leases(static_cast<std::size_t>(count));
  for (test_lease& each : leases) each = from.acquire(which).value();
  return leases;
}

ANY_CALLER_TEST(pools, reuse_the_latest_resource_and_replace_a_broken_one) {
  census all;
  test_pool pool{{}, factory(all), [](const resource& checked) { return !checked.is_broken; }};
  EXPECT_EQ(all.made, 0);
  std::vector<test_lease> leases = take(pool, 3);
  leases[0].release();
  leases[1]->is_broken = true;
  leases[1] = {};
  leases[2].discard();
  EXPECT_FALSE(leases[2]);
  EXPECT_MISUSE(*leases[2]);
  EXPECT_EQ(pool.acquire().value()->number, 1);
  EXPECT_EQ(all.alive, 1);
  EXPECT_THROW(pool.acquire().value()->number == 1 ? throw test_error{"midway"} : 0, test_error);
  EXPECT_EQ(all.alive, 0);
  EXPECT_EQ(pool.acquire().value()->number, 4);
  EXPECT_EQ(pool.stats().discarded, 3);
}

ANY_CALLER_TEST(pools, borrow_on_credit_then_queue_then_refuse) {
  census all;
  test_pool pool{{.write = {.size = 1, .timeout = 1h, .queue_limit = 1, .credit = {.base = 3}}}, factory(all)};
  std::vector<test_lease> writes = take(pool, 4, tier::write);
  std::vector<tier> owners;
  owners.reserve(writes.size());
  for (const test_lease& each : writes) owners.push_back(each.owner() == each->owner ? each.owner() : tier{9});
  EXPECT_THAT(owners, ElementsAre(tier::write, tier::mixed, tier::mixed, tier::read));

  parked_peer queued{[&] { EXPECT_EQ(pool.acquire(tier::write).value()->number, 2); }};
  const std::error_code refusal = error_of(pool.acquire(tier::write));
  EXPECT_EQ(refusal, weft::pool_errc::queue_full);
  EXPECT_EQ(refusal, std::errc::resource_unavailable_try_again);
  EXPECT_TRUE(pool.acquire(tier::read));
  EXPECT_EQ(pool.stats(tier::write).load(), 4);
  writes[1].release();
  queued.join();
  EXPECT_EQ(pool.stats(tier::write).borrows, 4);
  EXPECT_EQ(pool.stats(tier::write).rejected, 1);
}

ANY_CALLER_TEST(pools, a_returned_loan_serves_its_own_tier_first_and_in_order) {
  census all;
  test_pool pool{
      {.read = {.size = 1, .timeout = 1h, .lendable = 1}, .write = {.size = 0, .timeout = 1h}, .mixed = {.size = 0}},
      factory(all)};
  test_lease loan = pool.acquire(tier::write).value();
  std::string order;
  const auto note = [&](tier which, char mark) {
    return [&, which, mark] {
      const test_lease held = pool.acquire(which).value();
      order += mark;
    };
  };
  {
    const parked_peer writer{note(tier::write, 'w')};
    const parked_peer first{note(tier::read, '1')};
    const parked_peer second{note(tier::read, '2')};
    loan.release();
  }
  EXPECT_EQ(order, "12w");
}

ANY_CALLER_TEST(pools, a_wait_gives_up_and_takes_nothing) {
  census all;
  weft::pool_options options = only_mixed({.size = 1});
  options.read.timeout = 1.5ms;
  test_pool pool{options, factory(all)};
  EXPECT_EQ(error_of(pool.acquire(ended_context())), std::errc::operation_canceled);
  test_lease held = pool.acquire().value();
  expect_gives_up([&](const weft::context& ctx) { return error_of(pool.acquire(ctx)); });
  EXPECT_EQ(error_of(pool.acquire(tier::read)), std::errc::timed_out);
  held.release();
  EXPECT_EQ(pool.stats().waiting + pool.stats().in_use, 0);
  EXPECT_EQ(pool.stats(tier::read).timed_out, 1);
}

ANY_CALLER_TEST(pools, a_failing_factory_or_check_costs_no_place) {
  std::atomic<int> calls{0};
  const auto make = [&]() -> weft::result<int> {
    if (++calls == 1) return std::unexpected{std::make_error_code(std::errc::connection_refused)};
    if (calls == 2) throw test_error{"no"};
    return calls.load();
  };
  weft::pool<int> pool{only_mixed({.size = 1}), make, [](int) -> bool { throw test_error{"no"}; }};
  EXPECT_EQ(error_of(pool.acquire()), std::errc::connection_refused);
  EXPECT_THROW(static_cast<void>(pool.acquire()), test_error);
  EXPECT_EQ(*pool.acquire().value(), 3);
  EXPECT_THROW(static_cast<void>(pool.acquire()), test_error);
  EXPECT_EQ(*pool.acquire().value(), 4);
  EXPECT_EQ(pool.stats().open_failures, 2);
}

ANY_CALLER_TEST(pools, a_slow_factory_holds_nobody_up) {
  const weft::chan<int> supply{1};
  weft::pool<int> pool{only_mixed({.size = 2}), [&] { return *supply.recv(); }};
  supply.send(1);
  weft::lease<int> first = pool.acquire().value();
  expect_gives_up([&](const weft::context& ctx) { return error_of(pool.acquire(ctx)); });

  parked_peer served_by_a_release{[&] { EXPECT_EQ(*pool.acquire().value(), 1); }};
  first.release();
  served_by_a_release.join();
  supply.send(2);
  EXPECT_TRUE(eventually([&] { return pool.stats().idle == 2; }));
  EXPECT_EQ(*pool.acquire().value(), 2);
}

GOROUTINE_TEST(pools, each_call_of_the_factory_answers_the_request_that_caused_it) {
  const std::array<weft::chan<int>, 3> supplies;
  std::atomic<std::size_t> calls{0};
  weft::pool<int> pool{only_mixed({.size = 3}), [&] { return supplies.at(calls++).recv().value_or(-1); }};
  std::vector<weft::future<weft::lease<int>>> requests;
  while (requests.size() != supplies.size()) {
    requests.push_back(weft::async([&] { return pool.acquire().value(); }));
    ASSERT_TRUE(eventually([&] { return calls == requests.size(); }));
  }
  std::vector<weft::lease<int>> leases;
  for (const std::size_t index : {1U, 2U, 0U}) {
    supplies[index].send(static_cast<int>(index));
    EXPECT_EQ(*leases.emplace_back(requests[index].get()), index);
  }
}

ANY_CALLER_TEST(pools, the_factorys_context_ends_by_time_and_with_the_pool) {
  std::atomic<int> ended{0};
  const auto hang = [&](const weft::context& ctx) -> weft::result<int> {
    const std::error_code why = ctx.wait();
    ++ended;
    return std::unexpected{why};
  };
  EXPECT_EQ(error_of(weft::pool<int>({.mixed = {.timeout = 1h}, .open_timeout = 1ms}, hang).acquire()),
            std::errc::timed_out);

  std::atomic<bool> started{false};
  auto pool = std::make_unique<weft::pool<int>>(only_mixed({}), [&](const weft::context& ctx) {
    started = true;
    return hang(ctx);
  });
  parked_peer waiter{[from = pool.get()] { EXPECT_EQ(error_of(from->acquire()), weft::errc::closed); }};
  EXPECT_TRUE(eventually([&] { return started.load(); }));
  pool.reset();
  EXPECT_EQ(ended, 2);
}

ANY_CALLER_TEST(pools, leases_and_waiters_may_outlive_the_pool) {
  census all;
  weft::pool_options options = only_mixed({.size = 1});
  options.read.size = 1;
  auto pool = std::make_unique<test_pool>(options, factory(all));
  take(*pool, 1, tier::read);
  test_lease held = pool->acquire().value();
  parked_peer waiter{[from = pool.get()] { EXPECT_EQ(error_of(from->acquire()), weft::errc::closed); }};
  EXPECT_TRUE(eventually([&] { return pool->stats().waiting == 1; }));
  pool.reset();
  EXPECT_EQ(all.alive, 1);
  EXPECT_EQ(held->number, 2);
  held.release();
  EXPECT_EQ(all.alive, 0);
}

ANY_CALLER_TEST(pools, resize_serves_waiters_and_sheds_a_surplus) {
  census all;
  test_pool pool{only_mixed({.size = 2, .max_size = 4}), factory(all)};
  std::vector<test_lease> leases = take(pool, 2);
  parked_peer waiter{[&] { EXPECT_TRUE(pool.acquire()); }};
  pool.resize(tier::mixed, 3);
  waiter.join();
  pool.resize(tier::mixed, 1);
  EXPECT_EQ(all.alive, 2);
  leases.clear();
  EXPECT_EQ(all.alive, 1);
  for (const int size : {5, 0, -1}) EXPECT_MISUSE(pool.resize(tier::mixed, size));
  EXPECT_EQ(pool.stats().size, 1);
  pool.close();
  EXPECT_EQ(all.alive, 0);
  EXPECT_EQ(error_of(pool.acquire()), weft::errc::closed);
}

GOROUTINE_TEST(pools, alarm_credit_and_reclaim_need_no_call_to_happen) {
  census all;
  const weft::chan<weft::pool_alarm> alarms{1};
  test_pool pool{
      {.name = "timed",
       .write = {.size = 1, .timeout = 1h, .alarm = {.period = 2ms, .wait = 1ms}},
       .mixed = {.size = 1, .timeout = 1h, .credit = {.base = 0, .minimum = 0, .period = 5ms}, .idle = {.period = 2ms}},
       .on_alarm = [&](const weft::pool_alarm& alarm) { static_cast<void>(alarms.try_send(alarm)); }},
      factory(all)};
  EXPECT_EQ(take(pool, 2).back().owner(), tier::read);
  EXPECT_TRUE(eventually([&] { return all.alive == 1; }));

  const std::vector<test_lease> writes = take(pool, 3, tier::write);
  const weft::context stop = live_context();
  parked_peer stuck{[&] { EXPECT_FALSE(pool.acquire(stop, tier::write)); }};
  const weft::pool_alarm alarm = *alarms.recv();
  EXPECT_EQ(alarm.pool, "timed");
  EXPECT_EQ(alarm.tier, tier::write);
  EXPECT_GT(alarm.longest_wait, 1ms);
  stop.cancel();
}

GOROUTINE_TEST(pools, grow_when_acquisitions_fail) {
  census all;
  test_pool pool{only_mixed({.size = 1, .queue_limit = 0, .growth = {.period = 2ms}}), factory(all)};
  std::vector<test_lease> leases = take(pool, 1);
  EXPECT_TRUE(eventually([&] { return pool.acquire().has_value(); }));
  leases.clear();
  EXPECT_TRUE(eventually([&] { return pool.stats().size == 1; }));
}

TEST_F(pools, refuse_impossible_settings) {
  const std::vector<std::pair<weft::tier_options, std::string>> rows{
      {{.size = 5, .max_size = 4}, "size is above max_size"},
      {{.timeout = -1s}, "timeout is not positive"},
      {{.borrows_from = {tier{3}}}, "borrows_from"},
      {{.lendable = NAN}, "lendable"},
      {{.credit = {.minimum = 17}}, "credit.minimum is above credit.maximum"},
      {{.credit = {.base = 17}}, "credit.base"},
      {{.credit = {.low_load = 0.9}}, "credit.low_load"},
      {{.growth = {.failure_ratio = 5}}, "growth.failure_ratio"},
      {{.idle = {.period = 0s}}, "idle.period"}};
  for (const auto& row : rows) {
    EXPECT_THAT([&] { weft::blocking_pool({.name = "d\nb", .write = row.first}); },
                testing::ThrowsMessage<weft::usage_error>(HasSubstr("pool \"d\\x0ab\": write." + row.second)));
  }
  EXPECT_MISUSE(weft::blocking_pool{only_mixed({.size = 0})});
  EXPECT_MISUSE(weft::blocking_pool{}.stats(tier{3}));
}

TEST_F(pools, show_in_the_metrics_while_they_live) {
  census all;
  std::optional<test_pool> pool{std::in_place, weft::pool_options{.name = "a\"b"}, factory(all)};
  const std::vector<test_lease> leases = take(*pool, 5, tier::read);
  const std::string text = weft::metrics::prometheus_text();
  EXPECT_THAT(text, HasSubstr(R"(weft_pool_in_use{pool="a\"b",tier="read"} 5)"));
  EXPECT_THAT(text, HasSubstr(R"(weft_pool_lent{pool="a\"b",tier="mixed"} 1)"));
  pool.reset();
  EXPECT_THAT(weft::metrics::prometheus_text(), Not(HasSubstr("weft_pool_")));
}

GOROUTINE_TEST(pools, keep_their_bounds_through_a_storm) {
  const unsigned seed = std::random_device{}();
  std::printf("seed %u\n", seed);
  census all;
  std::atomic<unsigned> calls{0};
  const weft::tier_options each{.size = 2,
                                .max_size = 3,
                                .timeout = patience,
                                .queue_limit = 8,
                                .credit = {.period = 1ms},
                                .growth = {.period = 1ms},
                                .idle = {.period = 300us, .ratio = 0.1},
                                .alarm = {.period = 1ms, .wait = 10us}};
  const auto make = [&](const weft::context&, tier which) {
    if (++calls % 3 == 0) weft::sleep_for(100us);
    if (++calls % 7 == 0) throw test_error{"no"};
    return resource{all, which};
  };
  test_pool pool{{.read = each, .write = each, .mixed = each, .on_alarm = [](const auto&) {}},
                 make,
                 [](const resource& checked) { return checked.uses % 16 != 0; }};
  in_parallel(24, [&](int client) {
    std::minstd_rand random{seed + static_cast<unsigned>(client)};
    for (int round = 0; round < scaled(600, 300, 100); ++round) try {
        const auto which = static_cast<tier>(random() % 3);
        if (random() % 50 == 0) pool.resize(which, 1 + (random() % 3));
        const bool is_hasty = random() % 3 == 0;
        auto held = pool.acquire(is_hasty ? weft::with_timeout({}, 1us * (random() % 200)) : weft::context{}, which);
        if (!held) {
          EXPECT_TRUE(is_hasty || held.error() == weft::pool_errc::queue_full) << held.error().message();
          continue;
        }
        const int uses = ++(*held)->uses;
        weft::sleep_for(1us * (random() % 20));
        EXPECT_EQ((*held)->uses, uses);
        if (random() % 20 == 0) held->discard();
      } catch (const test_error&) {
      }
  });
  EXPECT_LE(all.most_alive, 9);
  for (const tier which : {tier::read, tier::write, tier::mixed}) {
    EXPECT_TRUE(eventually([&] { return pool.stats(which).open == 0; }));
    const weft::tier_stats end = pool.stats(which);
    EXPECT_EQ(end.in_use + end.borrowed + end.lent + end.waiting + end.idle, 0);
    EXPECT_GT(end.acquired, 0);
  }
  EXPECT_EQ(all.alive, 0);
}

GOROUTINE_TEST(pools, of_threads_confine_blocking_calls_to_their_tier) {
  weft::blocking_pool threads{{.write = {.size = 2, .timeout = 1h, .borrows_from = {}}}};
  std::mutex gate;
  std::set<pid_t> writers;
  gate.lock();
  const weft::os_thread_lock keeps_the_gate;
  weft::wait_group writes;
  for (int i = 0; i < 20; ++i) {
    writes.go([&] {
      EXPECT_TRUE(threads.run(tier::write, [&] {
        const std::lock_guard guard{gate};
        writers.insert(gettid());
      }));
    });
  }
  EXPECT_TRUE(eventually([&] { return threads.stats(tier::write).waiting == 18; }));
  EXPECT_EQ(*threads.run(tier::read, [] { return std::make_unique<std::uint64_t>(weft::goroutine_id()); }).value(), 0);
  EXPECT_THROW(static_cast<void>(threads.run(tier::read, [] { throw test_error{"no"}; })), test_error);
  EXPECT_EQ(error_of(threads.run(brief_context(), tier::write, [] { ADD_FAILURE(); })), std::errc::timed_out);
  gate.unlock();
  writes.wait();
  EXPECT_EQ(writers.size(), 2);
  threads.close();
  for (const pid_t thread : writers) EXPECT_TRUE(eventually([&] { return !exists(task_directory(thread)); }));
}

}  // namespace
}  // namespace weft_test
