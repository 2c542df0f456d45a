// Admission's decisions, on tables and on a simulated service with a clock of its own.
#include "policy/admission_rule.hpp"

#include <deque>

#include "support/harness.hpp"

namespace weft_test {
namespace {

using namespace weft::policy;
using weft::priority;

constexpr nanos ms = 1'000'000;
constexpr nanos never = weft::detail::never;

constexpr admission_rule rule_of(priority level, std::size_t limit) {
  return {level, limit, limit * 9 / 10, 2 * limit, 100 * ms, 500 * ms, 10, 0.5};
}

constexpr admission_rule urgent = rule_of(priority::urgent, 500);
constexpr admission_rule normal = rule_of(priority::normal, 5'000);
constexpr admission_rule batch = rule_of(priority::batch, 100'000);

TEST(admission_rule_solo, table) {
  constexpr overload calm{};
  constexpr overload begun{.active = true};
  constexpr overload due{.active = true, .passed_over = 9};
  const struct {
    admission_rule rule;
    overload state;
    arrival work;
    verdict outcome;
    bool active;
  } rows[] = {
      {urgent, calm, {.backlog = 499}, verdict::admit, false},
      {urgent, calm, {.backlog = 500}, verdict::reject, true},
      {urgent, begun, {.backlog = 450}, verdict::reject, true},
      {urgent, begun, {.backlog = 449}, verdict::admit, true},
      {urgent, begun, {.now = 499 * ms}, verdict::admit, true},
      {urgent, begun, {.now = 500 * ms}, verdict::admit, false},
      {urgent, begun, {.now = 9000 * ms, .backlog = 450}, verdict::reject, true},
      {normal, calm, {.backlog = 4'999, .expected_wait = 9000 * ms}, verdict::admit, false},
      {normal, calm, {.backlog = 5'000}, verdict::shed, true},
      {normal, due, {.backlog = 9'999}, verdict::sample, true},
      {normal, due, {.backlog = 10'000}, verdict::full, true},
      {normal, begun, {.backlog = 200, .expected_wait = 100 * ms}, verdict::admit, true},
      {normal, begun, {.backlog = 200, .expected_wait = 101 * ms}, verdict::shed, true},
      {normal, calm, {.now = 7 * ms, .expected_wait = 50 * ms, .deadline = 107 * ms}, verdict::admit, false},
      {normal, calm, {.now = 7 * ms, .expected_wait = 51 * ms, .deadline = 107 * ms}, verdict::too_late, false},
      {batch, calm, {.backlog = 99'999, .overflow_has_room = true}, verdict::admit, false},
      {batch, calm, {.backlog = 100'000, .overflow_has_room = true}, verdict::overflow, true},
      {batch, calm, {.backlog = 100'000}, verdict::admit, true},
      {batch, begun, {.backlog = 200'000, .overflow_has_room = true}, verdict::full, true},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(&row - rows);
    const ruling made = decide(row.rule, row.state, row.work);
    EXPECT_EQ(made.outcome, row.outcome);
    EXPECT_EQ(made.next.active, row.active);
    EXPECT_EQ(made.begins_overload, row.active && !row.state.active);
  }
}

// One server, which takes its work in order.
struct service {
  void offer(double load, nanos length, nanos time_allowed = never) {
    for (const nanos end = now + length; now < end; now += static_cast<nanos>(static_cast<double>(cost) / load)) {
      for (; !queue.empty() && std::max(free_at, queue.front()) <= now; queue.pop_front()) {
        const nanos start = std::max(free_at, queue.front());
        pace.note_start(queue.front(), start);
        free_at = start + cost;
        latency = free_at - queue.front();
        in_time += latency <= time_allowed ? 1 : 0;
      }
      const ruling made = decide(normal, state,
                                 {.now = now,
                                  .backlog = queue.size(),
                                  .expected_wait = pace.wait_behind(queue.size()),
                                  .deadline = weft::detail::saturating_add(now, time_allowed)});
      state = made.next;
      overloads += made.begins_overload ? 1 : 0;
      if (made.outcome == verdict::admit || made.outcome == verdict::sample) queue.push_back(now);
      longest_queue = std::max(longest_queue, queue.size());
    }
  }

  nanos cost;
  nanos now = 0;
  nanos free_at = 0;
  std::deque<nanos> queue{};
  overload state{};
  queue_pace pace{};

  nanos latency = 0;
  nanos in_time = 0;
  int overloads = 0;
  std::size_t longest_queue = 0;
};

TEST(admission_rule_solo, a_long_overload_is_one_episode_at_full_speed_and_ends_within_a_second) {
  for (const double load : {1.5, 3.0, 8.0}) {
    service simulated{.cost = ms / 2};
    simulated.offer(load, 30'000 * ms);
    EXPECT_EQ(simulated.overloads, 1);
    EXPECT_GE(simulated.in_time, 59'900);
    EXPECT_LT(simulated.latency, 110 * ms);
    simulated.offer(0.5, 1'000 * ms);
    EXPECT_FALSE(simulated.state.active);
    EXPECT_EQ(simulated.latency, simulated.cost);
  }
}

TEST(admission_rule_solo, the_bound_holds_when_one_in_ten_is_still_too_much) {
  service simulated{.cost = ms};
  simulated.offer(50, 3'000 * ms);
  EXPECT_EQ(simulated.longest_queue, normal.bound);
}

TEST(admission_rule_solo, deadlines_are_met_at_three_times_the_load) {
  for (const nanos cost : {ms / 20, ms, 10 * ms}) {
    service simulated{.cost = cost};
    simulated.offer(3, 10'000 * ms, 200 * ms);
    EXPECT_GE(simulated.in_time * cost, 9'000 * ms) << cost;
  }
}

TEST(admission_rule_solo, a_late_start_with_no_queue_says_nothing_of_the_pace) {
  queue_pace pace;
  for (nanos at = 0; at < 100'000 * ms; at += 100 * ms) pace.note_start(at, at + 20 * ms);
  EXPECT_EQ(pace.wait_behind(1000), 0);
}

}  // namespace
}  // namespace weft_test
