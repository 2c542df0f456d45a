// The poller: its share of the scheduler, other people's descriptors, dormant goroutines, and its log.
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <csignal>
#include <list>

#include "net/loopback.hpp"
#include "net/registration.hpp"

namespace weft_test {
namespace {

using poller = runtime_test;
using poller_solo = one_processor_test;
using foreign_descriptors = runtime_test;
using dormant_goroutines = runtime_test;
using weft::detail::pollable;

// A blocking pipe, as another library would have.
struct raw_pipe {
  raw_pipe() { EXPECT_EQ(pipe2(ends.data(), O_CLOEXEC), 0); }
  raw_pipe(const raw_pipe&) = delete;
  raw_pipe& operator=(const raw_pipe&) = delete;
  ~raw_pipe() {
    for (const int end : ends) close(end);
  }

  void put() const { EXPECT_EQ(write(ends[1], "x", 1), 1); }

  std::array<int, 2> ends{};
};

// Two Unix sockets. The kernel offers the sender an edge whenever the receiver takes a message.
struct message_pair {
  explicit message_pair(int type) {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, type, 0, ends.data()), 0);
    sender = must(pollable::adopt(ends[0]));
    receiver = must(pollable::adopt(ends[1]));
  }

  void put() const {
    std::size_t sent = 0;
    must(sender.write({}, "x", sent));
  }

  void take(int count) const {
    for (char byte = 0; count != 0; --count) EXPECT_EQ(receiver.read({}, {&byte, 1}), 1U);
  }

  // Returns how many messages that took.
  [[nodiscard]] int fill() const {
    int count = 0;
    while (write(sender.native_handle(), "x", 1) == 1) ++count;
    return count;
  }

  [[nodiscard]] std::uint32_t write_edges() const {
    weft::poll::descriptor& record = *sender.record();
    return net::under_lock(record, [&] { return record.side_for(weft::detail::direction::write).edges; });
  }

  pollable sender;
  pollable receiver;
};

void exchange_messages(int count) {
  const tcp_pair pair;
  const peer echo{[&] {
    for (std::string text; !(text = read_some(pair.server)).empty();) must(pair.server.write(text));
  }};
  for (int i = 0; i < count; ++i) {
    must(pair.client.write(std::to_string(i)));
    EXPECT_EQ(read_some(pair.client), std::to_string(i));
  }
  pair.client.close();
}

ANY_CALLER_TEST(poller, loses_no_edge) { exchange_messages(scaled(5000, 2000, 1000)); }

ANY_CALLER_TEST(poller, hears_of_room_to_write_only_once_a_writer_has_waited) {
  for (const int type : {SOCK_STREAM, SOCK_DGRAM}) {
    const message_pair pair{type};
    for (int round = 0; round != 3; ++round) {
      const parked_peer reader{[&] { pair.take(1); }};
      pair.put();
    }
    EXPECT_EQ(pair.write_edges(), 0U);
    const int queued = pair.fill();
    const parked_peer writer{[&] { pair.put(); }};
    pair.take(queued + 1);
  }
}

ANY_CALLER_TEST(poller, serves_sockets_beside_spinning_goroutines) {
  std::atomic<bool> done = false;
  weft::wait_group spinners;
  for (int i = 0; i < weft::max_procs(); ++i) spinners.go([&] { spin_until(done); });
  exchange_messages(5);
  done = true;
  spinners.wait();
}

GOROUTINE_TEST(poller_solo, serves_sockets_beside_two_goroutines_that_take_turns) {
  const weft::chan<int> ball;
  std::atomic<bool> done = false;
  const peer thrower{[&] {
    while (!done) ball.send(0);
    ball.close();
  }};
  const peer catcher{[&] {
    while (ball.recv()) {
    }
  }};
  exchange_messages(50);
  done = true;
}

GOROUTINE_TEST(poller_solo, serves_sockets_while_more_timers_are_due_than_it_can_serve) {
  const auto give_up = steady_clock::now() + patience;
  std::atomic<bool> done = false;
  weft::wait_group sleepers;
  for (int i = 0; i < 300; ++i) {
    sleepers.go([&] {
      while (!done && steady_clock::now() < give_up) {
        weft::sleep_for(100us);
        spin_for(10us);
      }
    });
  }
  weft::sleep_for(10ms);
  exchange_messages(5);
  EXPECT_LT(steady_clock::now(), give_up);
  done = true;
  sleepers.wait();
}

GOROUTINE_TEST(poller_solo, a_socket_that_is_always_ready_starves_nobody) {
  const tcp_pair pair;
  pair.client.close();
  std::atomic<bool> done = false;
  const peer at_the_end{[&] {
    while (!done) EXPECT_EQ(read_some(pair.server), "");
  }};
  exchange_messages(10);
  done = true;
}

// Nothing of weft's is pending meanwhile, so a false report would end the process.
GOROUTINE_TEST(poller_solo, a_wait_for_a_descriptor_is_no_deadlock) {
  const pollable alarm = must(pollable::adopt(timerfd_create(CLOCK_MONOTONIC, 0)));
  const itimerspec later{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = 400'000'000}};
  ASSERT_EQ(timerfd_settime(alarm.native_handle(), 0, &later, nullptr), 0);
  std::uint64_t rings = 0;
  EXPECT_EQ(alarm.read({}, {&rings, sizeof rings}), sizeof rings);
}

ANY_CALLER_TEST(poller, a_reused_number_gets_no_stale_event) {
  for (int round = 0; round < 50; ++round) {
    const pollable old = must(pollable::adopt(eventfd(0, 0)));
    const int number = old.native_handle();
    const int twin = fcntl(number, F_DUPFD_CLOEXEC, 0);
    std::uint64_t count = 0;
    peer reader{[&] { EXPECT_EQ(error_of(old.read({}, {&count, sizeof count})), weft::errc::closed); }};
    reader.await_parked();
    old.close();
    reader.join();
    const int fresh = eventfd(0, 0);
    if (fresh != number) {
      ASSERT_EQ(dup2(fresh, number), number);
      close(fresh);
    }
    const pollable reused = must(pollable::adopt(number));
    eventfd_write(twin, 1);
    close(twin);
    int calls = 0;
    const auto never_ready = [&calls](int) {
      ++calls;
      errno = EAGAIN;
      return -1;
    };
    EXPECT_EQ(error_of(reused.retry(brief_context(), weft::detail::direction::read, never_ready)),
              std::errc::timed_out);
    EXPECT_LE(calls, 1);
  }
}

ANY_CALLER_TEST(poller, a_write_to_a_broken_pipe_raises_no_signal) {
  raw_pipe pipe;
  const pollable writer = must(pollable::adopt(std::exchange(pipe.ends[1], -1)));
  close(std::exchange(pipe.ends[0], -1));
  std::size_t sent = 1;
  EXPECT_EQ(error_of(writer.write({}, "x", sent)), std::errc::broken_pipe);
  EXPECT_EQ(sent, 0U);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  EXPECT_EQ(sigismember(&blocked, SIGPIPE), 0);
}

ANY_CALLER_TEST(foreign_descriptors, are_waited_for_by_level_and_keep_their_flags) {
  const raw_pipe pipe;
  const int flags = fcntl(pipe.ends[0], F_GETFL);
  expect_gives_up([&](const weft::context& ctx) { return error_of(weft::wait_readable(ctx, pipe.ends[0])); });
  const auto wait = [&] { EXPECT_TRUE(weft::wait_readable(pipe.ends[0])); };
  const parked_peer first{wait};
  const parked_peer second{wait};
  EXPECT_EQ(fcntl(pipe.ends[0], F_GETFL), flags);
  pipe.put();
  wait();
  wait();
}

ANY_CALLER_TEST(foreign_descriptors, become_writable_and_hang_up) {
  raw_pipe full;
  std::vector<char> bytes(static_cast<std::size_t>(fcntl(full.ends[1], F_GETPIPE_SZ)));
  ASSERT_EQ(write(full.ends[1], bytes.data(), bytes.size()), std::ssize(bytes));
  {
    const parked_peer writer{[&] { EXPECT_TRUE(weft::wait_writable(full.ends[1])); }};
    EXPECT_EQ(read(full.ends[0], bytes.data(), bytes.size()), std::ssize(bytes));
  }
  const parked_peer reader{[&] { EXPECT_TRUE(weft::wait_readable(full.ends[0])); }};
  close(std::exchange(full.ends[1], -1));
}

ANY_CALLER_TEST(foreign_descriptors, an_edge_ends_a_wait_for_room) {
  const message_pair pair{SOCK_STREAM};
  const int queued = pair.fill();
  const parked_peer writer{[&] { EXPECT_TRUE(weft::wait_writable(pair.sender.native_handle())); }};
  pair.take(queued);
  EXPECT_TRUE(eventually([&] { return pair.write_edges() != 0; }));
}

ANY_CALLER_TEST(foreign_descriptors, the_readiness_of_a_new_file_is_not_the_old_ones) {
  for (const int waiters : {1, 2}) {
    const raw_pipe old;
    const raw_pipe fresh;
    fresh.put();
    std::list<parked_peer> waiting;
    for (int i = 0; i != waiters; ++i) {
      waiting.emplace_back([&] { EXPECT_EQ(error_of(weft::wait_readable(old.ends[0])), weft::errc::closed); });
    }
    ASSERT_EQ(dup3(fresh.ends[0], old.ends[0], O_CLOEXEC), old.ends[0]);
  }
}

ANY_CALLER_TEST(foreign_descriptors, a_file_is_ready_and_a_bad_number_is_an_error) {
  const int file = memfd_create("empty", MFD_CLOEXEC);
  EXPECT_TRUE(weft::wait_readable(file));
  EXPECT_TRUE(weft::wait_writable(file));
  close(file);
  EXPECT_EQ(error_of(weft::wait_readable(INT_MAX)), std::errc::bad_file_descriptor);
  EXPECT_EQ(error_of(weft::wait_writable(-1)), std::errc::bad_file_descriptor);
}

ANY_CALLER_TEST(foreign_descriptors, a_number_that_is_reused_fails_its_old_waiter_and_serves_a_new_one) {
  for (const bool has_new_waiter : {false, true}) {
    const raw_pipe old;
    const raw_pipe fresh;
    const int number = old.ends[0];
    parked_peer old_waiter{[&] { EXPECT_EQ(error_of(weft::wait_readable(number)), weft::errc::closed); }};
    ASSERT_EQ(dup3(fresh.ends[0], number, O_CLOEXEC), number);
    if (!has_new_waiter) continue;
    const parked_peer new_waiter{[&] { EXPECT_TRUE(weft::wait_readable(number)); }};
    old_waiter.join();
    fresh.put();
  }
}

ANY_CALLER_TEST(foreign_descriptors, a_weft_socket_can_be_one) {
  const tcp_pair pair;
  const int number = pair.server.native_handle();
  {
    const parked_peer waiter{[&] { EXPECT_TRUE(weft::wait_readable(number)); }};
    must(pair.client.write("one"));
  }
  EXPECT_EQ(read_some(pair.server), "one");
  {
    const parked_peer reader{[&] { EXPECT_EQ(read_some(pair.server), "two"); }};
    must(pair.client.write("two"));
  }
  const parked_peer waiter{[&] { EXPECT_EQ(error_of(weft::wait_readable(number)), weft::errc::closed); }};
  pair.server.close();
}

void echo_when_readable(net::tcp_conn idle) {
  net::go_when_readable(std::move(idle), [](net::tcp_conn conn) {
    std::array<char, 4> buffer;
    const std::size_t size = conn.read(buffer).value_or(0);
    if (size != 0 && conn.write({buffer.data(), size})) echo_when_readable(std::move(conn));
  });
}

ANY_CALLER_TEST(dormant_goroutines, serve_a_connection_one_message_at_a_time) {
  tcp_pair pair;
  echo_when_readable(std::move(pair.server));
  for (std::size_t round = 0; round < 1000; ++round) {
    const std::string text = numbered_text(1 + round % 9);
    must(pair.client.write(text));
    std::string echoed;
    while (echoed.size() < text.size()) echoed += read_some(pair.client);
    ASSERT_EQ(echoed, text);
  }
}

ANY_CALLER_TEST(dormant_goroutines, start_on_data_or_close_or_deadline_and_not_before) {
  const std::vector<std::function<void(tcp_pair&)>> causes{
      [](tcp_pair& pair) { must(pair.client.write("x")); },
      [](tcp_pair& pair) { pair.client.close(); },
      [](tcp_pair& pair) { pair.server = {}; },
      [](tcp_pair& pair) { pair.server.set_read_deadline(weft::now() + 2ms); },
  };
  for (const auto& cause : causes) {
    tcp_pair pair;
    const weft::chan<bool> started{1};
    const auto announce = [started] { started.send(true); };
    net::go_when_readable(pair.server, announce);
    pair.server.set_read_deadline(weft::now() + 1h);
    EXPECT_EQ(error_of(started.recv(brief_context())), std::errc::timed_out);
    cause(pair);
    EXPECT_TRUE(started.recv());
    net::go_when_readable(pair.server, announce);
    EXPECT_TRUE(started.recv());
  }
}

GOROUTINE_TEST(poller_solo, dormant_goroutines_have_no_stack) {
  const tcp_pair pair;
  const int count = scaled(20'000, 2000, 300);
  const long before = status_field("VmSize:");
  weft::wait_group all;
  all.add(count);
  for (int i = 0; i < count; ++i) net::go_when_readable(pair.server, [&all] { all.done(); });
  weft::sleep_for(1ms);
  // In KiB, of which a stack takes 256. A new thread's heap takes 65,536.
  EXPECT_LT(status_field("VmSize:") - before, 500'000);
  must(pair.client.write("x"));
  all.wait();
}

outcome run_with(const std::vector<std::string>& settings,
                 const std::string& test = "foreign_descriptors.a_weft_socket_can_be_one_on_goroutines") {
  return run_program({std::filesystem::read_symlink("/proc/self/exe"), "--gtest_filter=" + test}, settings);
}

TEST_F(poller_solo, netpolldebug_logs_registrations_waits_and_wake_ups) {
  const std::string log = run_with({"WEFT_DEBUG= netpolldebug = 1 ,"}).err;
  for (const std::string event : {"register", "wait read", "wake read", "close"}) {
    EXPECT_THAT(log, testing::ContainsRegex("weft: netpoll: " + event + " fd [0-9]+ goroutine [1-9]"));
  }
  EXPECT_THAT(run_with({"WEFT_DEBUG", "GODEBUG=gctrace=1,netpolldebug=1"}).err, testing::StartsWith("weft: netpoll"));
}

TEST_F(poller_solo, netpolldebug_gives_a_stackless_wait_and_its_wake_up_one_id) {
  const std::string log =
      run_with({"WEFT_DEBUG=netpolldebug=1"}, "tcp.calls_take_braces_lists_contexts_and_rvalue_tasks").err;
  const std::size_t wait = log.rfind("wait read");
  ASSERT_NE(wait, std::string::npos);
  const std::string line = log.substr(wait, log.find('\n', wait) + 1 - wait);
  EXPECT_THAT(log.substr(wait), HasSubstr("wake" + line.substr(line.find(' '))));
}

TEST_F(poller_solo, a_mistake_in_the_debug_settings_gets_one_line) {
  EXPECT_TRUE(clean(run_with({"WEFT_DEBUG=netpolldebug=", "GODEBUG=netpolldebug=1"})));
  EXPECT_TRUE(clean(run_with({"WEFT_DEBUG", "GODEBUG=gctrace=1"})));
  EXPECT_TRUE(warned_once(run_with({"WEFT_DEBUG=netpoldebug=1"}), "netpoldebug"));
  EXPECT_TRUE(warned_once(run_with({"WEFT_DEBUG=netpolldebug=yes"}), "using netpolldebug=0"));
}

}  // namespace
}  // namespace weft_test
