// Addresses and look-up, and the sockets that differ from TCP in how they are addressed: UDP and Unix.
#include <netdb.h>

#include <sstream>
#include <unordered_set>

#include "net/loopback.hpp"

namespace weft_test {
namespace {

using addresses = runtime_test;
using lookup_solo = one_processor_test;
using udp = runtime_test;
using unix_sockets = runtime_test;

std::string abstract_name() { return "@weft-test-" + std::to_string(getpid()); }

TEST_F(addresses, print_as_they_are_parsed) {
  for (const std::string text : {"127.0.0.1:80", "0.0.0.0:0", "[::1]:65535", "[2001:db8::7]:1", "[fe80::1%lo]:53"}) {
    EXPECT_EQ(must(net::address::parse(text)).to_string(), text);
  }
  const net::address six = must(net::address::parse("\t[0:0::1]:0080 "));
  EXPECT_EQ(six.family(), net::family::ipv6);
  EXPECT_EQ(six.host(), "::1");
  EXPECT_EQ(six.port(), 80);
  EXPECT_EQ((std::ostringstream{} << six).str(), "[::1]:80");
  EXPECT_EQ(net::address{}.to_string(), "");
  EXPECT_EQ(must(net::address::unix_path("@name")).to_string(), "@name");
}

TEST_F(addresses, compare_by_value) {
  const net::address plain = must(net::address::parse("127.0.0.1:80"));
  const net::address mapped = must(net::address::parse("[::ffff:127.0.0.1]:80"));
  const net::address other = must(net::address::parse("127.0.0.1:81"));
  EXPECT_EQ(plain, mapped);
  EXPECT_LT(plain, other);
  EXPECT_EQ((std::unordered_set{plain, mapped, other}).size(), 2U);
}

TEST_F(addresses, a_malformed_one_names_the_fault) {
  using enum weft::errc;
  const std::vector<std::pair<std::string, weft::errc>> faults{
      {"", missing_port},
      {"localhost", missing_port},
      {"localhost:", missing_port},
      {"[::1]", missing_port},
      {"localhost:65536", invalid_port},
      {"localhost:-1", invalid_port},
      {"localhost:80x", invalid_port},
      {"::1:80", invalid_host},
      {"[::1:80", invalid_host},
      {"[::g]:80", invalid_host},
      {"[127.0.0.1]:80", invalid_host},
      {"127.0.0.256:80", invalid_host},
      {"local host:80", invalid_host},
      {"a..b:80", invalid_host},
      {"http://localhost:80", invalid_host},
      {std::string{"127.0.0.1\0:80", 13}, invalid_host},
      {std::string(64, 'a') + ":80", invalid_host},
  };
  for (const auto& [text, fault] : faults) {
    EXPECT_EQ(error_of(net::address::parse(text)), fault) << text;
    EXPECT_EQ(make_error_code(fault), std::errc::invalid_argument);
  }
  EXPECT_EQ(error_of(net::address::parse("localhost:80")), invalid_host);
  EXPECT_EQ(error_of(net::dial("localhost")), missing_port);
  EXPECT_EQ(error_of(net::listen("localhost:65536")), invalid_port);
  EXPECT_EQ(error_of(net::lookup("local host:80")), invalid_host);
  EXPECT_EQ(error_of(net::listen_unix(std::string(108, 'a'))), invalid_socket_path);
  EXPECT_EQ(error_of(net::dial_unix("")), invalid_socket_path);
  EXPECT_THAT(make_error_code(missing_port).message(), HasSubstr("no port"));
}

ANY_CALLER_TEST(lookup_solo, more_look_ups_than_threads_finish_on_one_processor) {
  const net::address expected = must(net::address::parse("127.0.0.1:80"));
  in_parallel(200, [&](int) { EXPECT_THAT(must(net::lookup("localhost:80")), testing::Contains(expected)); });
  EXPECT_THAT(must(net::lookup("127.0.0.1:80")), ElementsAre(expected));
  EXPECT_EQ(net::lookup_category().message(EAI_NONAME), gai_strerror(EAI_NONAME));
}

GOROUTINE_TEST(lookup_solo, those_that_are_given_up_leave_nothing_behind) {
  EXPECT_EQ(error_of(net::lookup(ended_context(), "localhost:80")), std::errc::operation_canceled);
  in_parallel(200, [](int) {
    const weft::context ctx = live_context();
    weft::go([ctx] { ctx.cancel(); });
    const std::error_code error = error_of(net::lookup(ctx, "localhost:80"));
    EXPECT_TRUE(!error || error == std::errc::operation_canceled) << error.message();
  });
  EXPECT_TRUE(net::lookup("localhost:80"));
}

ANY_CALLER_TEST(udp, keeps_datagrams_apart_and_names_the_sender) {
  const net::udp_socket server = must(net::listen_udp("127.0.0.1:0"));
  const net::udp_socket client = must(net::dial_udp("localhost:" + std::to_string(server.port())));
  EXPECT_EQ(client.remote_address(), server.local_address());
  const parked_peer echo{[&] {
    for (int i = 0; i < 3; ++i) {
      std::array<char, 4> buffer;
      const net::datagram received = must(server.read_from(buffer));
      EXPECT_EQ(received.from, client.local_address());
      EXPECT_EQ(received.truncated, i == 2);
      must(server.write_to({buffer.data(), received.size}, received.from));
    }
  }};
  for (const char* text : {"one", "", "too long"}) must(client.write(text));
  for (const char* text : {"one", "", "too "}) EXPECT_EQ(read_some(client), text);
}

ANY_CALLER_TEST(udp, fails_with_the_cause) {
  const net::udp_socket socket = must(net::listen_udp("127.0.0.1:0"));
  std::array<char, 4> buffer;
  expect_gives_up([&](const weft::context& ctx) { return error_of(socket.read(ctx, buffer)); });
  EXPECT_EQ(error_of(socket.write("to nobody")), std::errc::destination_address_required);
  EXPECT_EQ(error_of(socket.write_to(std::string(70'000, 'x'), socket.local_address())), std::errc::message_size);
  const parked_peer reader{[&] { EXPECT_EQ(error_of(socket.read(buffer)), weft::errc::closed); }};
  socket.close();
}

ANY_CALLER_TEST(unix_sockets, a_listener_makes_and_removes_its_file) {
  const std::string path = testing::TempDir() + abstract_name().substr(1);
  net::unix_listener listener = must(net::listen_unix(path));
  EXPECT_EQ(listener.local_address().to_string(), path);
  EXPECT_EQ(error_of(net::listen_unix(path)), std::errc::address_in_use);
  {
    const parked_peer server{[&] { must(must(listener.accept()).write("by path")); }};
    EXPECT_EQ(read_to_end(must(net::dial_unix(path))), "by path");
  }
  listener = {};
  EXPECT_EQ(error_of(net::dial_unix(path)), std::errc::no_such_file_or_directory);
}

ANY_CALLER_TEST(unix_sockets, dial_waits_for_room_in_the_backlog) {
  const net::unix_listener listener = must(net::listen_unix(abstract_name(), {.backlog = 1}));
  const std::array queued{must(net::dial_unix(abstract_name())), must(net::dial_unix(abstract_name()))};
  expect_gives_up([](const weft::context& ctx) { return error_of(net::dial_unix(ctx, abstract_name())); });
  const parked_peer late{[] { EXPECT_TRUE(net::dial_unix(abstract_name())); }};
  must(must(listener.accept()).write("first"));
  EXPECT_EQ(read_to_end(queued[0]), "first");
}

ANY_CALLER_TEST(unix_sockets, a_datagram_waits_for_room_and_can_be_answered) {
  const net::datagram_socket server = must(net::listen_unix_datagram(abstract_name()));
  const net::datagram_socket dialled = must(net::dial_unix_datagram(abstract_name()));
  const net::datagram_socket undialled = must(net::listen_unix_datagram(abstract_name() + "-other"));
  constexpr int count = 1000;
  for (const net::datagram_socket* client : {&dialled, &undialled}) {
    const parked_peer sender{[&] {
      const net::address to = client == &dialled ? net::address{} : server.local_address();
      for (int i = 0; i < count; ++i) must(client->write_to(std::to_string(i), to));
      EXPECT_EQ(read_some(*client), "got them");
    }};
    for (int i = 0; i < count - 1; ++i) ASSERT_EQ(read_some(server), std::to_string(i));
    std::array<char, 8> buffer;
    must(server.write_to("got them", must(server.read_from(buffer)).from));
  }
}

}  // namespace
}  // namespace weft_test
