// Profiles, as `go tool pprof` reads them.
#include <poll.h>

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <sstream>

#include <weft/debug/profile.hpp>

#include "profiling/sources.hpp"
#include "support/harness.hpp"

namespace weft_test {

using testing::AllOf;
using testing::ContainsRegex;
using testing::StartsWith;
using weft::debug::profile;
using weft::debug::profile_errc;
using weft::debug::profile_kind;
using weft::debug::take_profile;

namespace profiled {

std::atomic<std::uint64_t> returns = 0;  // makes a call no tail call

[[gnu::noinline]] void hot_function(std::chrono::nanoseconds cpu_time) {
  const auto used = [] {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return std::chrono::seconds{now.tv_sec} + std::chrono::nanoseconds{now.tv_nsec};
  };
  for (const auto end = used() + cpu_time; used() < end;) {
    std::uint64_t value = returns;
    for (int i = 0; i < 200'000; ++i) value = value * value + 1;
    returns = value;
  }
}

[[gnu::noinline]] void leaky_wait(const weft::chan<int>& channel) {
  channel.recv();
  ++returns;
}

[[gnu::noinline]] void slow_holder(weft::mutex& held) {
  weft::sleep_for(20ms);
  held.unlock();
  ++returns;
}

[[gnu::noinline]] void eager_locker(weft::mutex& wanted) {
  const std::lock_guard guard{wanted};
  ++returns;
}

}  // namespace profiled

namespace {

using namespace profiled;
using profiles = runtime_test;
using profiles_solo = runtime_test;

std::string scratch_file() { return testing::TempDir() + "weft-profile-" + std::to_string(getpid()); }

// Removes the file.
std::string pprof_of_file(std::vector<std::string> options) {
  options.insert(options.begin(), {WEFT_GO, "tool", "pprof"});
  options.push_back(scratch_file());
  const outcome result = run_program(options);
  std::filesystem::remove(scratch_file());
  EXPECT_TRUE(clean(result));
  return result.out;
}

std::string pprof(const profile& taken, std::vector<std::string> options) {
  EXPECT_EQ(error_of(taken.write(scratch_file())), std::error_code{});
  return pprof_of_file(std::move(options));
}

// The first row of `pprof -top`.
std::string top_row(const std::string& table) {
  std::istringstream rows{table.substr(std::min(table.find("cum%\n"), table.size()))};
  std::string row;
  std::getline(std::getline(rows, row), row);
  return row;
}

// The sum of one value over the samples that have `function` on their stack.
std::int64_t total_under(const profile& taken, std::string_view function, std::size_t value = 0) {
  std::int64_t sum = 0;
  const auto matches = [&](const weft::debug::frame& each) { return each.function.contains(function); };
  for (const profile::sample& each : taken.samples) {
    if (std::ranges::any_of(each.stack->frames, matches)) sum += each.values[value];
  }
  return sum;
}

TEST_F(profiles_solo, of_the_cpu_show_pprof_a_hot_function_with_its_labels) {
  auto profiler = weft::debug::cpu_profiler::start().value();
  EXPECT_EQ(error_of(take_profile(profile_kind::cpu, 1ms)), profile_errc::already_running);
  weft::async({.name = "burner"}, [] {
    const weft::debug::label_scope labels{"tenant", "blue"};
    hot_function(400ms);
  }).get();
  std::thread{[] { hot_function(200ms), ++returns; }}.join();
  const profile taken = profiler.stop();
  EXPECT_MISUSE(profiler.stop());
  EXPECT_THAT(top_row(pprof(taken, {"-top", "-tagfocus=tenant=blue"})), HasSubstr("profiled::hot_function"));
  EXPECT_THAT(pprof(taken, {"-tags"}), ContainsRegex("goroutine: Total[^\n]*\n[^\n]*burner"));
  EXPECT_NEAR(static_cast<double>(total_under(taken, "hot_function")), 55, 16) << taken.text();
}

TEST_F(profiles_solo, of_the_cpu_leave_the_programs_sigprof_alone) {
  static std::atomic<int> own = 0;
  static std::atomic<int> foreign = 0;
  struct sigaction action{};
  struct sigaction before{};
  action.sa_sigaction = [](int, siginfo_t* info, void*) { ++(info->si_code == SI_TIMER ? foreign : own); };
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGPROF, &action, &before);
  auto profiler = weft::debug::cpu_profiler::start().value();
  std::raise(SIGPROF);
  hot_function(100ms);
  EXPECT_GT(total_under(profiler.stop(), "hot_function"), 0);
  EXPECT_EQ(own, 1);
  EXPECT_EQ(foreign, 0);
  sigaction(SIGPROF, &before, nullptr);
}

TEST_F(profiles_solo, of_the_cpu_send_nothing_to_a_thread_that_blocks_sigurg) {
  std::thread{[] {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGURG);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    const auto profiler = weft::debug::cpu_profiler::start().value();
    hot_function(50ms);
    sigpending(&signals);
    EXPECT_EQ(sigismember(&signals, SIGURG), 0);
  }}.join();
}

TEST_F(profiles, of_the_cpu_disturb_no_switch_throw_allocation_or_system_call) {
  std::atomic<bool> done = false;
  const weft::chan<int> ball;
  weft::task_group busy;
  busy.go([&] {
    while (!done) ball.send(1);
    ball.close();
  });
  busy.go([&] {
    while (ball.recv()) {
    }
  });
  busy.go([&] {
    for (; !done; weft::yield()) EXPECT_THROW(throw test_error{std::string(2000, 'x')}, test_error);
  });
  busy.go([&] {
    const timespec brief{.tv_sec = 0, .tv_nsec = 1000};
    for (; !done; spin_for(50us)) EXPECT_EQ(ppoll(nullptr, 0, &brief, nullptr), 0);
  });
  EXPECT_TRUE(eventually([] { return total_under(take_profile(profile_kind::cpu, 150ms).value(), "") > 0; }));
  done = true;
}

TEST_F(profiles, over_time_end_with_their_context) {
  for (const profile_kind kind : {profile_kind::cpu, profile_kind::block}) {
    expect_gives_up([kind](const weft::context& context) { return error_of(take_profile(context, kind, 1h)); });
  }
  EXPECT_EQ(error_of(take_profile(profile_kind::cpu)), profile_errc::needs_duration);
}

TEST_F(profiles_solo, of_goroutines_show_pprof_a_leak) {
  const profile before = take_profile(profile_kind::goroutine).value();
  const weft::chan<int> forgotten;
  for (int i = 0; i < 50; ++i) weft::go({.name = "leak\"er"}, [forgotten] { leaky_wait(forgotten), ++returns; });
  EXPECT_TRUE(eventually([] {
    const auto groups = group_by_stack(weft::debug::goroutines());
    return groups.size() == 1 && groups[0].first.waiting;
  }));
  const profile grown = take_profile(profile_kind::goroutine).value().since(before);
  forgotten.close();
  EXPECT_THAT(pprof(grown, {"-top", "-cum"}), ContainsRegex(" 50 +100%  weft_test::profiled::leaky_wait"));
  EXPECT_THAT(grown.text(), AllOf(StartsWith("goroutine profile: total 50\n50 @ 0x"),
                                  HasSubstr("\n# labels: {\"goroutine\":\"leak\\\"er\"}\n#\t0x")));
  EXPECT_THAT(grown.since(grown).samples, testing::IsEmpty());
  EXPECT_MISUSE(grown.since(take_profile(profile_kind::block).value()));
}

void contend() {
  weft::mutex lock;
  lock.lock();
  const parked_peer waiter{[&] { eager_locker(lock); }};
  slow_holder(lock);
}

GOROUTINE_TEST(profiles_solo, of_contention_blame_the_waiter_and_the_holder_only_while_a_rate_is_set) {
  contend();
  weft::debug::set_block_profile_rate(1ns);
  EXPECT_EQ(weft::debug::set_mutex_profile_fraction(1), 0);
  contend();
  weft::debug::set_block_profile_rate(0s);
  EXPECT_EQ(weft::debug::set_mutex_profile_fraction(0), 1);
  contend();
  for (const auto& [kind, function] :
       {std::pair{profile_kind::block, "eager_locker"}, {profile_kind::mutex, "slow_holder"}}) {
    const profile taken = take_profile(kind).value();
    EXPECT_EQ(total_under(taken, function), 1) << taken.text();
    EXPECT_GE(total_under(taken, function, 1), 20'000'000);
    EXPECT_THAT(pprof(taken, {"-top"}), AllOf(HasSubstr("Type: delay"), HasSubstr(function)));
  }
}

GOROUTINE_TEST(profiles_solo, of_blocking_scale_up_the_short_waits_that_they_sample) {
  const profile before = take_profile(profile_kind::block).value();
  const weft::chan<int> channel;
  weft::debug::set_block_profile_rate(2us);
  auto receiver = weft::async([&] {
    while (!channel.closed()) leaky_wait(channel);
  });
  constexpr int waits = 2000;
  for (int i = 0; i < waits; ++i) {
    while (!channel.try_send(i)) weft::yield();
  }
  channel.close();
  receiver.get();
  weft::debug::set_block_profile_rate(0s);
  const std::int64_t counted = total_under(take_profile(profile_kind::block).value().since(before), "leaky_wait");
  EXPECT_THAT(counted, AllOf(testing::Gt(waits / 3), testing::Lt(waits * 3)));
}

TEST_F(profiles_solo, of_blocking_count_each_wait_once_on_average) {
  constexpr std::int64_t rate = 100;
  for (const std::int64_t length : {1, 7, 51, 99, 100, 250}) {
    std::int64_t sum = 0;
    for (std::int64_t draw = 0; draw != rate; ++draw) sum += weft::profiling::waits_represented(length, rate, draw);
    EXPECT_EQ(sum, rate) << length;
  }
}

GOROUTINE_TEST(profiles_solo, of_blocking_leave_the_floating_point_flags_alone) {
  weft::set_max_procs(1);
  weft::debug::set_block_profile_rate(7s);
  const weft::chan<int> ball;
  std::feclearexcept(FE_ALL_EXCEPT);
  auto receiver = weft::async([&] {
    std::feclearexcept(FE_ALL_EXCEPT);
    while (ball.recv()) {
    }
    return std::fetestexcept(FE_ALL_EXCEPT);
  });
  for (int i = 0; i < 20; ++i) ball.send(i);
  EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
  ball.close();
  EXPECT_EQ(receiver.get(), 0);
  weft::debug::set_block_profile_rate(0s);
}

TEST_F(profiles_solo, have_only_utf8_in_their_protobuf) {
  profile taken = take_profile(profile_kind::threadcreate).value();
  taken.samples.at(0).labels = {{"city", "Malm\xC3"}};
  EXPECT_THAT(pprof(taken, {"-tags"}), HasSubstr("Malm\uFFFD"));
}

TEST_F(profiles_solo, of_threads_count_them_and_a_bad_path_is_an_error) {
  const profile taken = take_profile(weft::debug::profile_named("threadcreate").value()).value();
  EXPECT_GE(total_under(taken, "start_thread"), 3);
  EXPECT_THAT(pprof(taken, {"-top"}), HasSubstr("Type: threadcreate"));
  EXPECT_EQ(error_of(taken.write("/nonexistent/profile")), std::errc::no_such_file_or_directory);
  EXPECT_EQ(weft::debug::profile_named("cpu "), std::nullopt);
}

TEST_F(profiles_solo, of_the_heap_show_pprof_a_leak_or_say_how_to_get_one) {
  EXPECT_THAT(error_of(take_profile(profile_kind::heap)).message(), HasSubstr("link with -ljemalloc"));
  if (sanitized) return;  // they have allocators of their own
  const std::vector<std::string> command{WEFT_HEAP_PROGRAM, scratch_file()};
  const std::string preload = std::string{"LD_PRELOAD="} + WEFT_JEMALLOC;
  EXPECT_THAT(run_program(command, {preload, "MALLOC_CONF"}).out, HasSubstr("not profiling: run with MALLOC_CONF"));
  ASSERT_TRUE(clean(run_program(command, {preload, "MALLOC_CONF=prof:true,lg_prof_sample:16"})));
  const std::string table = pprof_of_file({"-top", "-unit=MB"});
  EXPECT_THAT(top_row(table), ContainsRegex("^ *[567][0-9][.0-9]*MB .*keep_block")) << table;
  EXPECT_THAT(table, Not(HasSubstr("borrow_block")));
}

}  // namespace
}  // namespace weft_test
