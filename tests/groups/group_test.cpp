// Dedicated groups, background groups and exclusive threads.
#include <sched.h>
#include <sys/resource.h>

#include <set>

#include <weft/blocking_pool.hpp>

#include "net/loopback.hpp"

namespace weft_test {
namespace {

using weft::proc_group;

int cpu_count(pid_t thread = 0) {
  cpu_set_t mask;
  return sched_getaffinity(thread, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 0;
}

bool may_use(int cpu, pid_t thread = 0) {
  cpu_set_t mask;
  return sched_getaffinity(thread, sizeof mask, &mask) == 0 && CPU_ISSET(static_cast<std::size_t>(cpu), &mask);
}

int niceness() { return getpriority(PRIO_PROCESS, 0); }

// Each name keeps three descriptors, so they are opened before the fixture counts.
class group_test : public runtime_test {
 protected:
  void SetUp() override {
    procs_ = weft::set_max_procs(std::max(weft::max_procs(), 2) + 1);
    for (const char* const name : {"a", "b"}) static_cast<void>(proc_group{{.name = name}});
    static_cast<void>(proc_group{{.name = "low", .background = true}});
    if (cpu_count() > 1) weft::go_exclusive({}, [] {}).get();
    runtime_test::SetUp();
  }
  void TearDown() override {
    runtime_test::TearDown();
    weft::set_max_procs(procs_);
  }

 private:
  int procs_ = 0;
};

using groups = group_test;

class exclusive_threads : public group_test {
 protected:
  void SetUp() override {
    group_test::SetUp();
    if (cpu_count() < 2) GTEST_SKIP() << "an exclusive thread needs a second CPU";
  }
};

// Keeps every P of the caller's group computing, with more work queued.
class noise {
 public:
  explicit noise(int loops) {
    for (int i = 0; i < loops; ++i) {
      loops_.go([this] {
        ++started;
        spin_until(stop_);
      });
    }
  }
  noise(const noise&) = delete;
  noise& operator=(const noise&) = delete;
  ~noise() {
    stop_ = true;
    loops_.wait();
  }

  std::atomic<int> started = 0;

 private:
  std::atomic<bool> stop_ = false;
  weft::wait_group loops_;
};

ANY_CALLER_TEST(groups, a_group_takes_its_processors_from_the_main_one_and_gives_them_back) {
  const int total = weft::max_procs();
  {
    proc_group group{{.name = "a"}};
    EXPECT_EQ(proc_group::main().load().procs, total - 1);
    EXPECT_EQ(group.most_procs(), total - 1);
    group.resize(2);
    EXPECT_EQ(group.load().procs, 2);
    EXPECT_EQ(proc_group::main().load().procs, total - 2);
    EXPECT_EQ(weft::max_procs(), total);
  }
  EXPECT_EQ(proc_group::main().load().procs, total);
}

TEST_F(groups, impossible_settings_are_refused_and_change_nothing) {
  const int total = weft::max_procs();
  proc_group group{{.name = "a"}};
  EXPECT_THAT([&] { proc_group({.name = "b", .procs = total - 1}); },
              testing::ThrowsMessage<weft::usage_error>(HasSubstr("must keep one")));
  EXPECT_THAT([] { proc_group({.name = "b", .cpus = {8000}}); },
              testing::ThrowsMessage<weft::usage_error>(HasSubstr("CPU 8000")));
  EXPECT_MISUSE(proc_group({.name = "b", .cpus = {-1}}));
  EXPECT_MISUSE(proc_group({.name = "b", .procs = 0}));
  EXPECT_MISUSE(proc_group({.name = "a"}));
  EXPECT_MISUSE(proc_group({.name = "main"}));
  EXPECT_MISUSE(proc_group({.name = ""}));
  EXPECT_MISUSE(group.resize(total));
  EXPECT_MISUSE(weft::set_max_procs(1));
  EXPECT_MISUSE(group.enter());
  weft::run([&] {
    const weft::os_thread_lock locked;
    EXPECT_MISUSE(group.enter());
  });
  EXPECT_EQ(group.load().procs, 1);
  EXPECT_EQ(proc_group::main().load().procs, total - 1);
}

GOROUTINE_TEST(groups, children_inherit_the_group_and_no_thread_serves_two) {
  const proc_group group{{.name = "a", .procs = 2}};
  const auto threads_of_a_tree = [](std::string_view name) {
    weft::mutex mutex;
    std::set<pid_t> threads;
    in_parallel(300, [&](int /*index*/) {
      spin_for(20us);
      weft::sleep_for(50us);
      EXPECT_EQ(weft::goroutine_group(), name);
      const std::lock_guard lock{mutex};
      threads.insert(gettid());
    });
    return threads;
  };
  auto inside = weft::async({.group = &group}, [&] { return threads_of_a_tree("a"); });
  const std::set<pid_t> outside = threads_of_a_tree("main");
  for (const pid_t thread : inside.get()) EXPECT_FALSE(outside.contains(thread));
}

GOROUTINE_TEST(groups, run_visits_a_group_and_comes_back_even_with_an_exception) {
  const proc_group first{{.name = "a"}};
  const proc_group second{{.name = "b"}};
  first.enter();
  EXPECT_EQ(second.run(weft::goroutine_group), "b");
  EXPECT_THROW(second.run([] { throw test_error{"out"}; }), test_error);
  EXPECT_EQ(weft::goroutine_group(), "a");
  proc_group::main().enter();
  EXPECT_EQ(weft::goroutine_group(), "main");
}

GOROUTINE_TEST(groups, channels_work_between_groups) {
  const proc_group group{{.name = "a"}};
  const weft::chan<int> there;
  const weft::chan<int> back;
  group.go([=] {
    for (const int each : there) back.send(each + 1);
  });
  for (int i = 0; i < 500; ++i) {
    there.send(i);
    ASSERT_EQ(back.recv(), i + 1);
  }
  there.close();
}

// The main group needs seconds to get through its queue, and the socket was opened there.
TEST_F(groups, timers_and_sockets_of_a_group_do_not_wait_for_a_busy_main_group) {
  constexpr int loops = 2000;
  const proc_group group{{.name = "a"}};
  const tcp_pair pair;
  const noise busy{loops};
  weft::run({.group = &group}, [&] {
    auto echo = weft::async([&] {
      for (std::string text; !(text = read_some(pair.server)).empty();) must(pair.server.write(text));
    });
    for (int i = 0; i < 20; ++i) {
      weft::sleep_for(100us);
      must(pair.client.write("x"));
      EXPECT_EQ(read_some(pair.client), "x");
    }
    must(pair.client.close_write());
    echo.get();
  });
  EXPECT_LT(busy.started, loops);
}

GOROUTINE_TEST(groups, what_is_left_in_a_group_goes_on_in_the_main_one) {
  std::optional<proc_group> group{std::in_place, weft::proc_group_options{.name = "a"}};
  const tcp_pair pair;
  const weft::chan<int> gate;
  std::atomic<bool> closed = false;
  std::atomic<int> begun = 0;
  const std::vector<std::function<void()>> waits{
      [&] { gate.recv(); },
      [&] { read_some(pair.server); },
      [&] { spin_until(closed); },
      [&] { spin_until(closed); },
      [&] {
        while (!closed) weft::sleep_for(20ms);
      },
      [&] {
        while (!closed) std::this_thread::sleep_for(5ms);
      },
      [&] {
        const weft::os_thread_lock locked;
        gate.recv();
      },
  };
  weft::wait_group left;
  for (const std::function<void()>& wait : waits) {
    left.go({.group = &*group}, [&] {
      ++begun;
      wait();
      weft::yield();
      EXPECT_EQ(weft::goroutine_group(), "main");
    });
  }
  ASSERT_TRUE(eventually([&] { return begun == std::ssize(waits); }));
  group.reset();
  closed = true;
  gate.close();
  must(pair.client.write("x"));
  left.wait();
}

GOROUTINE_TEST(groups, a_goroutine_may_close_its_own_group) {
  {
    const proc_group group{{.name = "a"}};
    group.enter();
  }
  weft::sleep_for(1ms);
  EXPECT_EQ(weft::goroutine_group(), "main");
}

GOROUTINE_TEST(groups, a_background_group_is_extra_and_has_the_lowest_priority) {
  const proc_group group{{.name = "low", .procs = 4, .background = true}};
  EXPECT_EQ(proc_group::main().load().procs, weft::max_procs());
  EXPECT_EQ(group.run(niceness), 19);
}

GOROUTINE_TEST(groups, what_outlasts_a_background_group_leaves_its_threads) {
  weft::set_max_procs(1);  // so that no thief moves it by chance
  const int usual = niceness();
  for (const bool blocks : {true, false}) {
    std::optional<proc_group> group{std::in_place, weft::proc_group_options{.name = "low", .background = true}};
    std::atomic<bool> begun = false;
    std::atomic<bool> closed = false;
    auto left = weft::async({.group = &*group}, [&] {
      for (begun = true; !closed;) {
        if (blocks) std::this_thread::sleep_for(1ms);
      }
      // Long enough for the thread to be suspended, which takes it to the main group.
      if (!blocks) spin_for(60ms);
      for (const auto end = steady_clock::now() + patience; niceness() != usual && steady_clock::now() < end;)
        weft::yield();
      return niceness();
    });
    EXPECT_TRUE(eventually([&] { return begun.load(); }));
    group.reset();
    closed = true;
    EXPECT_EQ(left.get(), usual) << blocks;
  }
}

GOROUTINE_TEST(groups, a_blocking_pools_thread_has_the_usual_priority_whoever_asks_first) {
  const proc_group group{{.name = "low", .background = true}};
  weft::blocking_pool threads;
  EXPECT_EQ(group.run([&] { return threads.run(weft::tier::read, niceness); }), niceness());
}

GOROUTINE_TEST(groups, a_group_counts_its_busy_time) {
  const proc_group group{{.name = "a"}};
  const auto before = group.load().busy_time;
  group.run([] { spin_for(5ms); });
  EXPECT_GE(group.load().busy_time - before, 5ms);
}

std::vector<pid_t> threads_of_weft() {
  std::vector<pid_t> threads;
  for (const auto& task : std::filesystem::directory_iterator{"/proc/self/task"}) {
    if (first_line(task.path() / "comm").starts_with("weft-")) threads.push_back(std::stoi(task.path().filename()));
  }
  return threads;
}

GOROUTINE_TEST(exclusive_threads, a_group_with_cpus_keeps_its_threads_there_and_the_others_off) {
  const int all = cpu_count();
  const int cpu = sched_getcpu();
  {
    const proc_group group{{.name = "a", .cpus = {cpu}}};
    EXPECT_FALSE(may_use(cpu));
    EXPECT_TRUE(group.run([&] { return may_use(cpu) && cpu_count() == 1; }));
    EXPECT_MISUSE(proc_group({.name = "b", .cpus = {cpu}}));
  }
  EXPECT_EQ(cpu_count(), all);
}

GOROUTINE_TEST(exclusive_threads, a_blocking_pools_threads_keep_off_a_groups_cpus_while_it_lasts) {
  const int cpu = sched_getcpu();
  weft::blocking_pool threads;
  const auto may_use_it = [&](weft::tier which) { return threads.run(which, [&] { return may_use(cpu); }).value(); };
  EXPECT_TRUE(may_use_it(weft::tier::read));
  {
    const proc_group group{{.name = "a", .cpus = {cpu}}};
    EXPECT_FALSE(may_use_it(weft::tier::read)) << "one from before";
    EXPECT_FALSE(group.run([&] { return may_use_it(weft::tier::write); })) << "one that the group has asked for";
  }
  EXPECT_TRUE(may_use_it(weft::tier::read));
  EXPECT_TRUE(may_use_it(weft::tier::write));
}

ANY_CALLER_TEST(exclusive_threads, it_has_its_cpu_to_itself_until_its_future_is_ready) {
  const int all = cpu_count();
  const auto has_cpu_alone = [] {
    const int cpu = sched_getcpu();
    const auto keeps_off = [&](pid_t thread) { return thread == gettid() || !may_use(cpu, thread); };
    return cpu_count() == 1 && eventually([&] { return std::ranges::all_of(threads_of_weft(), keeps_off); });
  };
  EXPECT_TRUE(weft::go_exclusive({}, has_cpu_alone).get());
  EXPECT_THROW(weft::go_exclusive({}, [] { throw test_error{"out"}; }).get(), test_error);
  EXPECT_EQ(weft::run([] { return cpu_count(); }), all);
  EXPECT_EQ(proc_group::main().load().procs, weft::max_procs());
}

TEST_F(exclusive_threads, it_keeps_its_thread_and_processor_whatever_it_does) {
  weft::go_exclusive({}, [] {
    const pid_t thread = gettid();
    const std::uint64_t handoffs = weft::debug::stats().handoffs;
    spin_for(40ms);
    std::this_thread::sleep_for(30ms);
    weft::blocking([] { std::this_thread::sleep_for(1ms); });
    EXPECT_EQ(weft::debug::stats().handoffs, handoffs);
    weft::lock_os_thread();
    weft::sleep_for(1ms);
    EXPECT_EQ(weft::run(weft::goroutine_group), "main");
    EXPECT_EQ(weft::goroutine_group(), "exclusive");
    EXPECT_EQ(gettid(), thread);
    EXPECT_MISUSE(proc_group::main().enter());
  }).get();
}

// The senders are suspended at arbitrary instructions of their loops, and hold nothing that the receiver needs.
TEST_F(exclusive_threads, its_channel_operations_go_on_beside_preempted_goroutines) {
  const weft::chan<int> samples{4};
  std::atomic<bool> stop = false;
  weft::wait_group senders;
  const std::uint64_t before = weft::debug::stats().preemptions;
  auto receiver = weft::go_exclusive({}, [&] {
    while (weft::debug::stats().preemptions < before + 10) {
      EXPECT_EQ(samples.recv(), 7);
      weft::sleep_for(100us);
    }
    stop = true;
  });
  for (int i = 0; i < 2 * weft::max_procs(); ++i) {
    senders.go([&] {
      while (!stop) std::ignore = samples.try_send(7);
    });
  }
  receiver.get();
  senders.wait();
}

TEST_F(exclusive_threads, real_time_scheduling_is_had_exactly_when_the_system_allows_it) {
  bool allowed = false;
  std::jthread{[&] {
    const sched_param level{.sched_priority = 1};
    allowed = sched_setscheduler(0, SCHED_FIFO, &level) == 0;
  }}.join();
  EXPECT_EQ(weft::go_exclusive({.fifo_priority = 1}, weft::is_real_time).get(), allowed);
  EXPECT_FALSE(weft::go_exclusive({}, weft::is_real_time).get());
}

TEST_F(exclusive_threads, impossible_settings_are_refused_and_change_nothing) {
  EXPECT_MISUSE(weft::go_exclusive({.cpu = 8000}, [] {}));
  EXPECT_MISUSE(weft::go_exclusive({.fifo_priority = 100}, [] {}));
  EXPECT_MISUSE(weft::go_exclusive({.stack_size = std::size_t{1} << 40U}, [] {}));
  EXPECT_EQ(proc_group::main().load().procs, weft::max_procs());
}

using periodic_waits = runtime_test;

ANY_CALLER_TEST(periodic_waits, deadlines_keep_their_phase_and_missed_ones_are_counted) {
  weft::periodic tick{2ms};
  const weft::time_point start = tick.deadline();
  std::uint64_t missed = tick.wait();
  EXPECT_GE(weft::now(), start + 2ms);
  spin_for(7ms);
  const std::uint64_t after_overrun = tick.wait();
  EXPECT_GE(after_overrun, 3U);
  missed += after_overrun;
  EXPECT_EQ(tick.misses(), missed);
  EXPECT_EQ(tick.deadline(), start + 2ms * static_cast<long>(2 + missed));
  EXPECT_EQ(error_of(tick.wait(ended_context())), std::errc::operation_canceled);
  EXPECT_MISUSE(weft::periodic{0ms});
}

}  // namespace
}  // namespace weft_test
