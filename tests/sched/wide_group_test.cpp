// How work moves between the queues of a group of many Ps. The group is made by hand, and has no threads.
#include <gtest/gtest.h>

#include <memory>
#include <vector>

#include "sched/queues.hpp"
#include "sched/resting.hpp"

namespace {

namespace sched = weft::sched;

class wide_group_solo : public testing::Test {
 protected:
  static constexpr std::uint32_t procs = 256;

  wide_group_solo() {
    for (std::uint32_t index = 0; index != procs; ++index) {
      processors[index].home = group.get();
      processors[index].index = index;
      group->all[index] = &processors[index];
    }
    group->made = group->proc_count = procs;
  }

  void give_backlog(sched::processor& p, std::size_t count) {
    for (; count != 0; --count) p.unstarted.push(scope{call::stays}.thread(), goroutines.at(used++));
  }

  void draw() { sched::draw_on_resting_backlog(scope{call::stays}.thread(), processors.front()); }

  using call = weft::detail::call;
  using scope = weft::detail::scope;

  const std::unique_ptr<sched::processor_group> group = std::make_unique<sched::processor_group>();
  std::vector<sched::processor> processors = std::vector<sched::processor>(procs);
  std::vector<sched::goroutine> goroutines = std::vector<sched::goroutine>(1000);
  std::size_t used = 0;
};

TEST_F(wide_group_solo, each_draw_takes_from_the_next_stopped_processor_that_has_a_backlog) {
  for (const std::size_t index : {37U, 38U, 200U}) {
    give_backlog(processors[index], 8);
    sched::offer_backlog(processors[index]);
  }
  for (const std::size_t index : {37U, 38U, 200U}) {
    EXPECT_EQ(processors[index].unstarted.size(), 8U);
    draw();
    EXPECT_EQ(processors[index].unstarted.size(), 4U);
  }
  for (int round = 0; round != 9; ++round) draw();
  EXPECT_EQ(processors.front().unstarted.size(), used);
  draw();
  EXPECT_FALSE(group->backlog_offered);
}

TEST_F(wide_group_solo, a_running_processor_is_drawn_on_only_while_it_must_rest) {
  sched::processor& other = processors.back();
  other.owner = &sched::machine::of(scope{call::stays}.thread());
  group->width = 1;
  give_backlog(other, 1);
  for (const bool rests : {false, true}) {
    other.resting = rests;
    sched::offer_backlog(other);
    draw();
    EXPECT_EQ(other.unstarted.empty(), rests);
  }
}

TEST_F(wide_group_solo, prompt_work_that_overflows_stays_prompt) {
  sched::processor& p = processors.front();
  for (sched::goroutine& woken : goroutines) {
    const scope entered{call::stays};
    sched::push_ring(p, p.prompt, woken);
  }
  EXPECT_EQ(p.prompt.size() + group->prompt.size(), goroutines.size());
  EXPECT_TRUE(group->queue().empty());
}

}  // namespace
