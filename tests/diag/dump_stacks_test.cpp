// Backtraces of goroutines in every state, in the dump and as data, with their labels.
// This file is built with debug information and frame pointers.
#include <poll.h>

#include <algorithm>
#include <mutex>

#include "diag/symbols.hpp"
#include "support/harness.hpp"

namespace weft_test {

using testing::AllOf;
using testing::ContainsRegex;
using testing::EndsWith;
using weft::debug::goroutine_info;

namespace stacks_subjects {

std::atomic<int> receive_line = 0;
std::atomic<int> returns = 0;  // makes a call no tail call

[[gnu::always_inline]] inline void inlined_receiver(const weft::chan<int>& channel) {
  receive_line = __LINE__, channel.recv();
}

[[gnu::noinline]] void outer_receiver(const weft::chan<int>& channel) {
  inlined_receiver(channel);
  ++returns;
}

[[gnu::noinline]] void spinner(const std::atomic<bool>& done) {
  spin_until(done);
  ++returns;
}

// False if a signal has interrupted it.
[[gnu::noinline]] bool poller(int descriptor) {
  pollfd wanted{.fd = descriptor, .events = POLLIN, .revents = 0};
  return poll(&wanted, 1, -1) == 1;
}

[[gnu::noinline]] void locker(std::mutex& contended) {
  const std::lock_guard guard{contended};
  ++returns;
}

}  // namespace stacks_subjects

namespace {

using namespace stacks_subjects;
using stacks = runtime_test;
using labels = runtime_test;
using symbols_solo = runtime_test;

std::vector<goroutine_info> named(std::string_view name) {
  std::vector<goroutine_info> all = weft::debug::goroutines();
  std::erase_if(all, [&](const goroutine_info& each) { return each.name != name; });
  return all;
}

// Waits until `count` goroutines have that name, and each has `text` in its dump.
std::vector<goroutine_info> await_text(std::string_view name, std::string_view text, std::size_t count = 1) {
  std::vector<goroutine_info> seen;
  const auto has_text = [&](const goroutine_info& each) { return to_string(each).contains(text); };
  EXPECT_TRUE(eventually([&] { return (seen = named(name)).size() == count && std::ranges::all_of(seen, has_text); }))
      << text << " is not in\n"
      << weft::debug::goroutine_dump();
  return seen;
}

GOROUTINE_TEST(stacks, of_a_parked_goroutine_go_from_the_public_call_to_its_callable) {
  const weft::chan<int> channel;
  const int go_line = __LINE__ + 1;
  auto receiver = weft::async({.name = "receiver"}, [channel] { outer_receiver(channel), ++returns; });
  const goroutine_info seen = await_text("receiver", "[chan receive]").at(0);
  channel.close();
  SCOPED_TRACE(to_string(seen));
  const std::vector<weft::debug::frame>& frames = seen.stack->frames;
  ASSERT_EQ(frames.size(), 4U);
  // With -g1, Clang gives inlined functions only their bare names.
  EXPECT_THAT(frames[0].function, HasSubstr("recv"));
  EXPECT_THAT(frames[0].file, EndsWith("weft/chan.hpp"));
  EXPECT_THAT(frames[1].function, HasSubstr("inlined_receiver"));
  EXPECT_TRUE(frames[1].inlined);
  EXPECT_EQ(frames[1].line, receive_line);
  EXPECT_THAT(frames[2].function, HasSubstr("outer_receiver("));
  EXPECT_FALSE(frames[2].inlined);
  EXPECT_THAT(frames[3].function, HasSubstr("operator()"));
  EXPECT_EQ(frames[3].line, go_line);
  EXPECT_EQ(seen.creator->line, go_line);
  EXPECT_EQ(seen.parent, weft::goroutine_id());
  EXPECT_THAT(to_string(seen), ContainsRegex("\ncreated by [^\n]* in goroutine [0-9]+\n\t[^\n]*dump_stacks_test.cpp:" +
                                             std::to_string(go_line) + "[^\n]*\nage [0-9]"));
}

GOROUTINE_TEST(stacks, of_the_caller_start_at_its_call_however_small_its_stack) {
  const auto own = weft::async({.name = "self", .stack_size = 32 << 10}, [] { return named("self"); }).get();
  EXPECT_EQ(own.at(0).stack->frames.at(0).function, "weft::debug::goroutines()");
}

TEST_F(stacks, of_goroutines_that_compute_or_are_suspended_are_sampled) {
  if (under_tsan) GTEST_SKIP() << "TSan holds signals back";
  std::atomic<bool> done = false;
  weft::task_group spinners;
  const auto count = static_cast<std::size_t>(std::min(weft::max_procs(), 2) + 1);
  for (std::size_t i = 0; i != count; ++i) spinners.go({.name = "spinner"}, [&] { spinner(done); });
  await_text("spinner", "stacks_subjects::spinner(", count);
  done = true;
}

TEST_F(stacks, of_blocked_threads_are_read_without_interrupting_them) {
  const weft::pipe_ends pipe = weft::make_pipe().value();
  std::mutex contended;
  std::unique_lock held{contended};
  auto polling = weft::async({.name = "poller"}, [&] { return poller(pipe.reader.native_handle()); });
  auto locking = weft::async({.name = "locker"}, [&] { locker(contended); });
  for (const char* name : {"poller", "locker"}) {
    const goroutine_info seen = await_text(name, "[syscall]").at(0);
    EXPECT_THAT(to_string(seen), HasSubstr(std::string{"stacks_subjects::"} + name + '('));
    EXPECT_NE(seen.thread, 0);
  }
  held.unlock();
  pipe.writer.write("x").value();
  EXPECT_TRUE(polling.get());
  locking.get();
}

// Without the fixture, since a group's descriptors stay open.
TEST(stacks_in_groups, of_a_locked_goroutine_come_with_its_priority_group_and_labels) {
  const weft::proc_group group{{.name = "side \"one\"", .background = true}};
  const weft::chan<int> channel;
  auto receiver = weft::async({.name = "locked", .priority = weft::priority::batch, .group = &group}, [channel] {
    const weft::os_thread_lock lock;
    const weft::debug::label_scope scope{"tenant", "two\nlines"};
    outer_receiver(channel);
  });
  EXPECT_THAT(to_string(await_text("locked", "[chan receive, locked to thread]").at(0)),
              AllOf(HasSubstr("outer_receiver("),
                    HasSubstr(R"(, priority batch, group "side \"one\"", labels {"tenant":"two\x0alines"})")));
  channel.close();
  receiver.get();
}

TEST_F(stacks, that_are_deep_are_cut_and_equal_ones_are_grouped) {
  const weft::chan<int> channel;
  weft::task_group all;
  for (int i = 0; i < 5; ++i) all.go({.name = "waiter"}, [&] { outer_receiver(channel); });
  all.go({.name = "waiter", .stack_size = 1 << 20}, [&] { descend(200, [&] { channel.recv(); }); });
  const auto groups = group_by_stack(await_text("waiter", "[chan receive]", 6));
  channel.close();
  ASSERT_EQ(groups.size(), 2U);
  EXPECT_EQ(groups[0].ids.size(), 5U);
  EXPECT_FALSE(groups[0].first.stack->truncated);
  EXPECT_THAT(to_string(groups[1].first), HasSubstr("\n...additional frames elided...\ncreated by "));
}

TEST_F(stacks, are_whole_while_their_goroutines_switch_all_the_time) {
  const weft::chan<int> ball;
  std::atomic<bool> done = false;
  weft::task_group players;
  players.go({.name = "player"}, [&] {
    while (!ball.closed()) outer_receiver(ball);
  });
  players.go([&] {
    while (!done) ball.send(1);
    ball.close();
  });
  await_text("player", "outer_receiver(");
  for (int i = 0; i < 30; ++i) {
    const goroutine_info seen = named("player").at(0);
    if (under_tsan && seen.stack->frames.empty()) continue;
    EXPECT_THAT(to_string(seen), ContainsRegex("operator\\(\\)[^\n]*\n\t[^\n]*dump_stacks_test.cpp[^\n]*\ncreated by"));
  }
  done = true;
}

TEST_F(symbols_solo, are_kept_for_a_bounded_number_of_addresses) {
  const auto look_up = [](std::uintptr_t first, std::size_t count) {
    weft::diag::symbol_table table;
    for (std::size_t index = 0; index != count; ++index) table[first + index];
    weft::diag::look_up_symbols(table);
    return std::weak_ptr{table[first]};
  };
  const auto earliest = look_up(1, 1);
  look_up(2, 1);
  EXPECT_FALSE(earliest.expired());
  look_up(3, weft::diag::most_kept_addresses);
  look_up(2, 1);
  EXPECT_TRUE(earliest.expired());
}

ANY_CALLER_TEST(labels, nest_and_are_restored) {
  using weft::debug::current_labels;
  using weft::debug::label;
  {
    const weft::debug::label_scope outer{{"b", "1"}, {"a", "2"}};
    {
      const weft::debug::label_scope inner{"b", "3"};
      EXPECT_THAT(current_labels(), ElementsAre(label{"a", "2"}, label{"b", "3"}));
    }
    EXPECT_MISUSE(weft::debug::label_scope("", "value"));
    EXPECT_THAT(current_labels(), ElementsAre(label{"a", "2"}, label{"b", "1"}));
    EXPECT_THAT(weft::async(current_labels).get(), ElementsAre());
  }
  EXPECT_THAT(current_labels(), ElementsAre());
}

}  // namespace
}  // namespace weft_test
