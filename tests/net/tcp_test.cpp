// TCP connections and listeners.
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>

#include "net/loopback.hpp"

namespace weft_test {
namespace {

using tcp = runtime_test;
using tcp_solo = runtime_test;

int option_of(const net::basic_socket& socket, int level, int name) {
  int value = -1;
  socklen_t size = sizeof value;
  EXPECT_EQ(getsockopt(socket.native_handle(), level, name, &value, &size), 0);
  return value;
}

void reset(const net::tcp_conn& conn) {
  must(conn.reset_on_close());
  conn.close();
}

// A TCP socket that has a loopback port and does not listen.
struct bound_socket {
  bound_socket() {
    const net::address any_port = must(net::address::parse("127.0.0.1:0"));
    EXPECT_EQ(bind(fd, any_port.native(), any_port.native_size()), 0);
    sockaddr_in native{};
    socklen_t size = sizeof native;
    EXPECT_EQ(getsockname(fd, reinterpret_cast<sockaddr*>(&native), &size), 0);
    local = net::address::from_native(reinterpret_cast<sockaddr*>(&native), size);
  }
  bound_socket(const bound_socket&) = delete;
  bound_socket& operator=(const bound_socket&) = delete;
  ~bound_socket() { close(fd); }

  int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  net::address local;
};

ANY_CALLER_TEST(tcp, carries_bytes_both_ways_and_half_closes) {
  const tcp_pair pair;
  EXPECT_EQ(pair.client.local_address(), pair.server.remote_address());
  EXPECT_EQ(pair.client.remote_address(), pair.server.local_address());
  const parked_peer server{[&] { must(pair.server.write(read_to_end(pair.server) + " back")); }};
  must(pair.client.write("there"));
  must(pair.client.write(std::as_bytes(std::span{std::string_view{" and"}})));
  must(pair.client.close_write());
  EXPECT_EQ(read_some(pair.client), "there and back");
  EXPECT_EQ(pair.client.write("more").error(), std::errc::broken_pipe);
}

GOROUTINE_TEST(tcp, works_over_ipv6) {
  if (!net::listen("[::1]:0")) GTEST_SKIP() << "this machine has no IPv6 loopback address";
  const tcp_pair pair{"[::1]:0"};
  EXPECT_EQ(pair.server.remote_address().host(), "::1");
  must(pair.client.write("six"));
  EXPECT_EQ(read_some(pair.server), "six");
}

ANY_CALLER_TEST(tcp, empty_reads_and_writes_do_not_wait) {
  const tcp_pair pair;
  EXPECT_EQ(pair.client.read(std::span<char>{}), 0U);
  EXPECT_TRUE(pair.client.write(""));
  EXPECT_TRUE(pair.client.write_vectored({"", ""}));
}

ANY_CALLER_TEST(tcp, concurrent_writes_never_interleave) {
  const tcp_pair pair;
  shrink_buffers(pair);
  const peer writers{[&] {
    in_parallel(4, [&](int i) { must(pair.client.write(std::string(megabyte, static_cast<char>('a' + i)))); });
    pair.client.close();
  }};
  std::string all = read_to_end(pair.server);
  EXPECT_EQ(all.size(), 4 * megabyte);
  EXPECT_EQ(std::ranges::unique(all).begin() - all.begin(), 4);
}

GOROUTINE_TEST(tcp, concurrent_readers_get_each_byte_once) {
  const tcp_pair pair;
  std::atomic<std::size_t> total = 0;
  peer readers{[&] { in_parallel(6, [&](int) { total += read_to_end(pair.server).size(); }); }};
  for (int i = 0; i < 2000; ++i) {
    must(pair.client.write("0123456789"));
    pair.server.set_read_deadline(weft::now() + patience);
    weft::yield();
  }
  pair.client.close();
  readers.join();
  EXPECT_EQ(total, 20'000U);
}

ANY_CALLER_TEST(tcp, a_vectored_write_resumes_inside_a_part) {
  const tcp_pair pair;
  shrink_buffers(pair);
  const std::string text = numbered_text(2 * megabyte);
  std::vector<weft::const_buffer> parts(100);
  for (std::size_t at = 0; at < text.size(); at += parts.back().size()) {
    parts.emplace_back(std::string_view{text}.substr(at, parts.size() % 7 * 3001));
  }
  const peer writer{[&] {
    must(pair.client.write_vectored(parts));
    must(pair.client.write_vectored({"the ", std::string{"end"}}));
    pair.client.close();
  }};
  EXPECT_TRUE(read_to_end(pair.server) == text + "the end");
}

ANY_CALLER_TEST(tcp, send_file_sends_a_range_and_stops_at_the_end) {
  const std::string text = numbered_text(2 * megabyte);
  const int file = memfd_create("text", MFD_CLOEXEC);
  const auto closer = on_destruction([file] { close(file); });
  ASSERT_EQ(write(file, text.data(), text.size()), std::ssize(text));
  const tcp_pair pair;
  shrink_buffers(pair);
  peer writer{[&] {
    EXPECT_EQ(pair.client.send_file(file, 0, 10), 10U);
    EXPECT_EQ(pair.client.send_file(file, 10, SIZE_MAX), text.size() - 10);
    must(pair.client.close_write());
  }};
  EXPECT_TRUE(read_to_end(pair.server) == text);
  writer.join();
  EXPECT_EQ(error_of(pair.client.send_file(file, 0, 10)), std::errc::broken_pipe);
  EXPECT_EQ(error_of(pair.server.send_file(-1, 0, 10)), std::errc::bad_file_descriptor);
}

ANY_CALLER_TEST(tcp, a_failed_write_tells_how_much_was_sent) {
  const tcp_pair pair;
  shrink_buffers(pair);
  std::size_t sent = 0;
  const std::string text(4 * megabyte, 'x');
  peer writer{[&] { EXPECT_EQ(error_of(pair.client.write({}, text, sent)), std::errc::timed_out); }};
  must(weft::wait_readable(pair.server.native_handle()));
  pair.client.set_write_deadline(weft::now());
  writer.join();
  pair.client.close();
  EXPECT_GT(sent, 0U);
  EXPECT_EQ(read_to_end(pair.server).size(), sent);
}

ANY_CALLER_TEST(tcp, a_past_deadline_fails_a_read_that_has_data) {
  const tcp_pair pair;
  must(pair.client.write("kept"));
  must(weft::wait_readable(pair.server.native_handle()));
  pair.server.set_read_deadline(weft::now());
  EXPECT_EQ(read_error(pair.server), std::errc::timed_out);
  EXPECT_TRUE(pair.server.write("the other way"));
  pair.server.set_read_deadline(weft::time_point::max());
  EXPECT_EQ(read_error(pair.server, ended_context()), std::errc::operation_canceled);
  EXPECT_EQ(read_some(pair.server), "kept");
}

ANY_CALLER_TEST(tcp, a_deadline_reaches_the_calls_that_already_wait) {
  const tcp_pair pair;
  weft::time_point deadline;
  const auto time_out = [&] {
    EXPECT_EQ(read_error(pair.server), std::errc::timed_out);
    EXPECT_GE(weft::now(), deadline);
  };
  deadline = weft::now() + 20ms;
  const parked_peer with_the_turn{time_out};
  const parked_peer in_line{time_out};
  pair.server.set_read_deadline(weft::now() + 1h);
  pair.server.set_read_deadline(deadline);
}

ANY_CALLER_TEST(tcp, calls_give_up_with_their_context) {
  const tcp_pair pair;
  shrink_buffers(pair);
  const net::tcp_listener listener = must(net::listen("127.0.0.1:0"));
  const std::string text(4 * megabyte, 'x');
  expect_gives_up([&](const weft::context& ctx) { return error_of(listener.accept(ctx)); });
  expect_gives_up([&](const weft::context& ctx) { return read_error(pair.client, ctx); });
  expect_gives_up([&](const weft::context& ctx) { return error_of(pair.client.write(ctx, text)); });

  const parked_peer with_the_turn{[&] { EXPECT_EQ(read_some(pair.client), "late"); }};
  expect_gives_up([&](const weft::context& ctx) { return read_error(pair.client, ctx); });
  must(pair.server.write("late"));
}

ANY_CALLER_TEST(tcp, a_dial_that_gets_no_answer_gives_up) {
  const net::tcp_listener listener = must(net::listen("127.0.0.1:0", {.backlog = 1}));
  const std::array queued{must(net::dial(listener.local_address())), must(net::dial(listener.local_address()))};
  EXPECT_TRUE(eventually([&] {
    tcp_info info{};
    socklen_t size = sizeof info;
    return getsockopt(listener.native_handle(), IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           info.tcpi_unacked == queued.size();
  }));
  expect_gives_up([&](const weft::context& ctx) { return error_of(net::dial(ctx, listener.local_address())); });
}

ANY_CALLER_TEST(tcp, close_wakes_every_waiter_and_frees_the_port_at_once) {
  const tcp_pair pair;
  shrink_buffers(pair);
  const net::tcp_listener listener = must(net::listen("127.0.0.1:0"));
  const std::string text(4 * megabyte, 'x');
  const auto read = [&] { EXPECT_EQ(read_error(pair.client), weft::errc::closed); };
  const parked_peer reader{read};
  const parked_peer second_reader{read};
  const parked_peer writer{[&] { EXPECT_EQ(error_of(pair.client.write(text)), weft::errc::closed); }};
  const parked_peer acceptor{[&] { EXPECT_EQ(error_of(listener.accept()), weft::errc::closed); }};
  pair.client.close();
  pair.client.close();
  listener.close();
  EXPECT_TRUE(net::listen(listener.local_address()));
  EXPECT_EQ(pair.client.native_handle(), -1);
  EXPECT_EQ(error_of(pair.client.close_write()), weft::errc::closed);
  EXPECT_EQ(read_error(net::tcp_conn{}), weft::errc::closed);
}

GOROUTINE_TEST(tcp, a_listeners_close_outlasts_a_call_that_is_using_it) {
  const net::tcp_listener listener = must(net::listen("127.0.0.1:0"));
  std::optional<weft::detail::pin> in_use{std::in_place, weft::detail::socket_access::io(listener)};
  const peer closer{[&] {
    listener.close();
    EXPECT_TRUE(net::listen(listener.local_address()));
  }};
  while (listener.is_open()) weft::yield();
  for (int turn = 0; turn < 100; ++turn) weft::yield();
  EXPECT_FALSE(closer.finished());
  in_use.reset();
}

ANY_CALLER_TEST(tcp, a_unix_listeners_file_is_gone_when_accept_fails) {
  const std::string path = testing::TempDir() + "weft-listener-" + std::to_string(getpid());
  for (int round = 0; round < 100; ++round) {
    const net::unix_listener listener = must(net::listen_unix(path));
    const peer closer{[&] { listener.close(); }};
    EXPECT_EQ(error_of(listener.accept()), weft::errc::closed);
    EXPECT_TRUE(net::listen_unix(path));
  }
}

template <class... Arguments>
concept can_write = requires(const net::tcp_conn& conn, Arguments... arguments) { conn.write(arguments...); };

GOROUTINE_TEST(tcp, arrays_of_char_are_never_misread) {
  static_assert(can_write<std::string&> && !can_write<std::string&, std::size_t&> && can_write<char(&)[4]>);
  const struct {
    char magic[4] = {'W', 'E', 'F', 'T'};
    char next[4] = "not";
  } header;
  EXPECT_EQ(weft::const_buffer{header.magic}.size(), 4U);
  EXPECT_EQ(weft::const_buffer{header.next}.size(), 3U);
}

GOROUTINE_TEST(tcp, calls_take_braces_lists_contexts_and_rvalue_tasks) {
  EXPECT_EQ(error_of(net::listen(ended_context(), "localhost:0")), std::errc::operation_canceled);
  EXPECT_EQ(error_of(net::listen_udp(ended_context(), "localhost:0")), std::errc::operation_canceled);
  const net::tcp_listener listener = must(net::listen(live_context(), "127.0.0.1:0"));
  const net::tcp_conn client = must(net::dial(std::vector{listener.local_address()}));
  const net::tcp_conn server = must(listener.accept());
  struct single_use {
    void operator()() && { started->release(); }
    weft::semaphore* started;
  };
  weft::semaphore started{0};
  net::go_when_readable(server, single_use{&started});
  std::size_t sent = 0;
  must(client.write_vectored(live_context(), {"a", "b"}));
  must(client.write_vectored(live_context(), {"c", "de"}, sent));
  client.close();
  started.acquire();
  EXPECT_EQ(sent, 3U);
  EXPECT_EQ(read_to_end(server), "abcde");
}

GOROUTINE_TEST(tcp, close_may_race_with_reads_and_writes) {
  for (int round = 0; round < 200; ++round) {
    const tcp_pair pair;
    in_parallel(4, [&](int role) {
      std::error_code error;
      while (role == 0 && !error) error = error_of(pair.client.write("x"));
      while (role == 1 && !error) error = read_error(pair.client);
      if (role < 2) {
        EXPECT_EQ(error, weft::errc::closed);
      } else {
        static_cast<void>(pair.server.write("y"));
        pair.client.close();
      }
    });
  }
}

// A short read lets the next one wait for an edge without trying. These are the cases in which none would come.
GOROUTINE_TEST(tcp, the_end_that_arrives_with_the_data_is_not_missed) {
  for (int round = 0; round < 100; ++round) {
    const tcp_pair pair;
    pair.server.set_read_deadline(weft::now() + patience);
    const peer reader{[&] { EXPECT_EQ(read_to_end(pair.server), "last words"); }};
    if (round % 2 == 0) reader.await_parked();
    must(pair.client.write("last words"));
    pair.client.close();
  }
}

GOROUTINE_TEST(tcp, data_behind_an_urgent_byte_is_not_missed) {
  const tcp_pair pair;
  pair.server.set_read_deadline(weft::now() + patience);
  const parked_peer reader{[&] {
    EXPECT_EQ(read_some(pair.server), "before");
    EXPECT_EQ(read_some(pair.server), "after");
  }};
  must(pair.client.set_option(IPPROTO_TCP, TCP_CORK, 1));
  ASSERT_EQ(send(pair.client.native_handle(), "before!", 7, MSG_OOB), 7);
  must(pair.client.write("after"));
  must(pair.client.set_option(IPPROTO_TCP, TCP_CORK, 0));
}

ANY_CALLER_TEST(tcp, errors_name_their_cause_and_leave_errno_alone) {
  const bound_socket deaf;
  const tcp_pair pair;
  const net::tcp_listener listener = must(net::listen("127.0.0.1:0"));
  reset(pair.client);
  errno = EDOM;
  EXPECT_EQ(error_of(net::dial(deaf.local)), std::errc::connection_refused);
  EXPECT_EQ(error_of(net::listen(listener.local_address())), std::errc::address_in_use);
  EXPECT_EQ(read_error(pair.server), std::errc::connection_reset);
  EXPECT_EQ(error_of(pair.server.write("no signal")), std::errc::broken_pipe);
  EXPECT_EQ(errno, EDOM);
  EXPECT_EQ(pair.server.remote_address().host(), "127.0.0.1");
}

ANY_CALLER_TEST(tcp, dial_tries_each_address) {
  const bound_socket deaf;
  const net::tcp_listener listener = must(net::listen("localhost:0"));
  const std::array candidates{deaf.local, listener.local_address()};
  const weft::context ctx = weft::with_timeout(weft::context::background(), patience);
  EXPECT_EQ(must(net::dial(ctx, candidates)).remote_address(), listener.local_address());
  EXPECT_TRUE(net::dial(" localhost:" + std::to_string(listener.port()) + "\n"));
  EXPECT_TRUE(net::dial(":" + std::to_string(listener.port())));
}

GOROUTINE_TEST(tcp, no_delay_and_keep_alive_are_on_at_both_ends) {
  const tcp_pair pair;
  for (const net::tcp_conn* conn : {&pair.client, &pair.server}) {
    EXPECT_EQ(option_of(*conn, IPPROTO_TCP, TCP_NODELAY), 1);
    EXPECT_EQ(option_of(*conn, SOL_SOCKET, SO_KEEPALIVE), 1);
    EXPECT_EQ(option_of(*conn, IPPROTO_TCP, TCP_KEEPIDLE), 15);
    must(conn->set_no_delay(false));
    must(conn->set_keep_alive(0s));
    EXPECT_EQ(option_of(*conn, IPPROTO_TCP, TCP_NODELAY), 0);
    EXPECT_EQ(option_of(*conn, SOL_SOCKET, SO_KEEPALIVE), 0);
  }
}

GOROUTINE_TEST(tcp, listeners_share_a_port_if_both_ask) {
  const net::tcp_listener first = must(net::listen("127.0.0.1:0", {.reuse_port = true}));
  EXPECT_TRUE(net::listen(first.local_address(), {.reuse_port = true}));
  EXPECT_EQ(error_of(net::listen(first.local_address())), std::errc::address_in_use);
}

ANY_CALLER_TEST(tcp, adopts_sockets_of_the_right_kind) {
  const bound_socket foreign;
  EXPECT_EQ(error_of(net::tcp_listener::adopt(foreign.fd)), std::errc::invalid_argument);
  EXPECT_EQ(error_of(net::unix_conn::adopt(foreign.fd)), std::errc::address_family_not_supported);
  EXPECT_EQ(error_of(net::udp_socket::adopt(foreign.fd)), std::errc::wrong_protocol_type);
  EXPECT_EQ(error_of(net::tcp_conn::adopt(-1)), std::errc::bad_file_descriptor);
  ASSERT_EQ(listen(foreign.fd, 1), 0);
  const net::tcp_listener listener = must(net::tcp_listener::adopt(fcntl(foreign.fd, F_DUPFD, 0)));
  EXPECT_EQ(listener.local_address(), foreign.local);
  EXPECT_EQ(fcntl(listener.native_handle(), F_GETFD), FD_CLOEXEC);
  EXPECT_EQ(error_of(net::tcp_listener::adopt(listener.native_handle())), std::errc::file_exists);

  const parked_peer server{[&] {
    const net::tcp_conn conn = must(listener.accept());
    EXPECT_EQ(option_of(conn, IPPROTO_TCP, TCP_NODELAY), 1);
    EXPECT_EQ(option_of(conn, SOL_SOCKET, SO_KEEPALIVE), 1);
    must(conn.write("adopted"));
  }};
  const net::tcp_conn client =
      must(net::tcp_conn::adopt(fcntl(must(net::dial(foreign.local)).native_handle(), F_DUPFD, 0)));
  EXPECT_EQ(client.remote_address(), foreign.local);
  EXPECT_EQ(read_to_end(client), "adopted");
}

GOROUTINE_TEST(tcp, accept_pauses_while_descriptors_are_used_up_and_recovers) {
  const net::tcp_listener listener = must(net::listen("127.0.0.1:0"));
  const net::tcp_conn client = must(net::dial(listener.local_address()));
  auto limit = limit_descriptors(0);
  const weft::result<net::tcp_conn> dialled = net::dial(listener.local_address());
  const weft::result<net::tcp_listener> second = net::listen("127.0.0.1:0");
  const std::uint64_t switches = weft::debug::stats().switches;
  const weft::result<net::tcp_conn> starved = listener.accept(weft::with_timeout(weft::context::background(), 50ms));
  const std::uint64_t attempts = weft::debug::stats().switches - switches;
  auto accepted = weft::async([&] { return listener.accept(); });
  weft::sleep_for(5ms);
  limit.reset();
  EXPECT_EQ(error_of(dialled), std::errc::too_many_files_open);
  EXPECT_EQ(error_of(second), std::errc::too_many_files_open);
  EXPECT_EQ(error_of(starved), std::errc::timed_out);
  EXPECT_LT(attempts, 100U);
  EXPECT_EQ(must(accepted.get()).remote_address(), client.local_address());
}

GOROUTINE_TEST(tcp, a_child_inherits_no_socket) {
  const tcp_pair pair;
  const net::tcp_listener listener = must(net::listen("127.0.0.1:0"));
  const net::udp_socket udp = must(net::listen_udp("127.0.0.1:0"));
  const std::string inherited = run_program({"/bin/ls", "-l", "/proc/self/fd"}).out;
  EXPECT_THAT(inherited, HasSubstr("memfd:stdout"));
  for (const int fd :
       {pair.client.native_handle(), pair.server.native_handle(), listener.native_handle(), udp.native_handle()}) {
    EXPECT_THAT(inherited, Not(HasSubstr(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd)))));
  }
}

GOROUTINE_TEST(tcp_solo, a_handful_of_threads_serve_9000_connections) {
  const auto limit = limit_descriptors(RLIM_INFINITY);
  const int count = scaled(9000, 2000, 300);
  if (sysconf(_SC_OPEN_MAX) < 2 * count + 100) GTEST_SKIP() << "the hard limit on open files is too low";
  weft::set_max_procs(2);
  const std::uint64_t threads_before = weft::debug::stats().threads;
  const net::tcp_listener listener = must(net::listen("127.0.0.1:0"));
  std::vector<net::tcp_conn> clients;
  weft::wait_group servers;
  for (int i = 0; i < count; ++i) {
    clients.push_back(must(net::dial(listener.local_address())));
    servers.go([conn = must(listener.accept())] {
      for (std::string text; !(text = read_some(conn)).empty();) must(conn.write(text));
    });
  }
  in_parallel(count, [&](int i) {
    const net::tcp_conn& conn = clients[static_cast<std::size_t>(i)];
    for (const std::string& text : {std::to_string(i), std::to_string(-i)}) {
      must(conn.write(text));
      EXPECT_EQ(read_some(conn), text);
    }
  });
  EXPECT_LE(weft::debug::stats().threads, threads_before + 32);
  for (const net::tcp_conn& conn : clients) must(conn.close_write());
  servers.wait();
}

}  // namespace
}  // namespace weft_test
