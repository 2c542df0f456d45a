// Backtraces: of goroutines in every state, in the dump and as data, when the process ends, and in gdb.
// This file is built with debug information and frame pointers; dump_program has what the build gives it.
#include <poll.h>

#include <algorithm>
#include <csignal>
#include <mutex>

#include "diag/symbols.hpp"
#include "support/harness.hpp"
#include "support/scratch_folder.hpp"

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
using crashes_solo = runtime_test;
using gdb_solo = runtime_test;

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
  weft::task_group players;
  std::atomic<bool> done = false;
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

// The sanitizers would report these signals themselves.
outcome run_ending(const char* name, const char* setting = "MALLOC_ARENA_MAX") {
  const std::string options = "_OPTIONS=handle_segv=0:handle_sigfpe=0:report_signal_unsafe=0:atexit_sleep_ms=0";
  return run_program({WEFT_DUMP_PROGRAM, name}, {"ASAN" + options, "TSAN" + options, setting});
}

void expect_dump(const char* name, int status, const std::vector<std::string>& in_order) {
  const outcome result = run_ending(name);
  EXPECT_EQ(result.status, status) << name;
  std::size_t reached = 0;
  for (const std::string& text : in_order) {
    reached = result.err.find(text, reached);
    ASSERT_NE(reached, std::string::npos) << name << ": " << text << " is not in its place in\n" << result.err;
  }
}

TEST_F(crashes_solo, print_the_faulting_goroutine_first_and_keep_the_signal) {
  const std::string bystander = "[chan receive]: bystander\n";
  expect_dump("segv", 128 + SIGSEGV,
              {"SIGSEGV at address 0x8", "]: culprit\nweft_test::write_nowhere()\n", bystander, "serve_customer("});
  expect_dump("abort", 128 + SIGABRT, {"SIGABRT", "]: culprit\n", "fail_with(int)", bystander});
  expect_dump("abort_on_main", 128 + SIGABRT, {"\nthread ", "fail_with(int)", "\nmain(", bystander});
  expect_dump("terminate", 128 + SIGABRT, {"]: culprit\n", "std::terminate()", bystander});
  expect_dump("exception", 128 + SIGABRT, {"out of luck", "]: culprit\n", bystander});
  expect_dump("overflow", 128 + SIGSEGV, {"stack overflow", "]: culprit\n", "descend", "elided", bystander});
  expect_dump("main_returns", 128 + SIGABRT, {"]: culprit\n", bystander});
}

TEST_F(crashes_solo, fold_a_crowd) {
  const outcome result = run_ending("crowd");
  EXPECT_THAT(result.err, AllOf(ContainsRegex("and [0-9]{3,} more with this stack"), HasSubstr("]: bystander")));
  EXPECT_LT(result.err.size(), 50'000U);
}

TEST_F(crashes_solo, end_even_if_the_dump_cannot) {
  auto unread = weft::async([] { return run_ending("nobody_reads"); });
  if (!sanitized) {
    const outcome result = run_ending("double_free", "MALLOC_ARENA_MAX=1");
    EXPECT_EQ(result.status, 128 + SIGABRT);
    EXPECT_THAT(result.err, HasSubstr("free_twice"));
  }
  EXPECT_EQ(unread.get().status, 128 + SIGFPE);
}

TEST_F(crashes_solo, leave_alone_the_signals_that_the_program_has_claimed) {
  for (const char* name : {"quit_subscribed", "quit_chained", "quit_blocked", "quit_ignored"})
    EXPECT_TRUE(clean(run_ending(name)));
  EXPECT_EQ(run_ending("quit_handled").out, "handled");
  const outcome result = run_ending("abort_handled");
  EXPECT_EQ(result.status, 42);
  EXPECT_EQ(result.err, "");
}

TEST_F(crashes_solo, include_sigquit_and_deadlocks) {
  expect_dump("quit", 128 + SIGQUIT, {"SIGQUIT", "]: bystander\n", "serve_customer("});
  expect_dump("deadlock", 2,
              {"deadlock!", "]: bystander\n", "serve_customer(", "\nthread ", "await_forever(", "main("});
}

// The kernel drops the signal's default action there.
TEST_F(crashes_solo, end_the_first_process_of_a_container_too) {
  const outcome result = run_ending("quit_as_first_process");
  if (result.out == "no namespace") GTEST_SKIP() << "it needs a user namespace";
  EXPECT_EQ(result.status, 128 + SIGQUIT) << result.err;
  EXPECT_THAT(result.err, HasSubstr("]: bystander\n"));
}

std::string run_gdb(const std::vector<std::string>& commands, const std::string& core = {}) {
  std::vector<std::string> line{WEFT_GDB, "-batch", "-nx", "-iex", "set debuginfod enabled off", "-x", WEFT_GDB_SCRIPT};
  for (const std::string& each : commands) line.insert(line.end(), {"-ex", each});
  line.emplace_back(WEFT_DUMP_PROGRAM);
  if (!core.empty()) line.push_back(core);
  const outcome result = run_program(line);
  return result.out + result.err;
}

void expect_goroutines(const std::string& shown) {
  EXPECT_THAT(shown, ContainsRegex("\n  goroutine 1 \\[chan receive\\]: bystander  in "));
  // The monitor may see its thread stopped before it is stopped itself.
  EXPECT_THAT(shown, ContainsRegex("\n\\* goroutine [0-9]+ \\[(running|syscall)\\]: culprit  on LWP"));
  EXPECT_THAT(shown, ContainsRegex("await_forever[^\n]*\n#[^\n]*serve_customer(.|\n)*goroutine_main"));
  EXPECT_THAT(shown, ContainsRegex("culprit\n#0 [^\n]*all_is_parked"));
  EXPECT_THAT(shown, HasSubstr("There is no goroutine 999"));
  EXPECT_THAT(shown, Not(HasSubstr("Python Exception")));
}

TEST_F(gdb_solo, lists_and_backtraces_goroutines_live_and_in_a_core_file) {
  const scratch_folder folder;
  const std::string core = folder.path("core");
  const std::vector<std::string> looks{"info goroutines", "goroutine 1 bt", "goroutine all", "goroutine 999 bt"};
  std::vector<std::string> live{"break all_is_parked", "run debugger"};
  live.insert(live.end(), looks.begin(), looks.end());
  // A sanitizer's shadow memory would make it terabytes.
  if (!sanitized) live.push_back("goroutine-core " + core);
  expect_goroutines(run_gdb(live));
  if (!sanitized) expect_goroutines(run_gdb(looks, core));
}

}  // namespace
}  // namespace weft_test
