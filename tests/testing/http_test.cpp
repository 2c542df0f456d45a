// weft's own HTTP server, plain and over TLS, under seeded schedules and in virtual time.
#include <weft/http/server.hpp>
#include <weft/tls.hpp>

#include "support/certificates.hpp"
#include "support/simulation.hpp"

namespace weft_test {
namespace {

namespace http = weft::http;
using servers_solo = simulated_test;
using testing::EndsWith;
using testing::StartsWith;

constexpr std::string_view request = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";

void answer_slowly(http::request& /*asked*/, http::response_writer& response) {
  weft::sleep_for(5s);
  EXPECT_TRUE(response.send_text(200, "hello"));
}

weft::net::tcp_conn connect(http::server& server) {
  auto [client, served] = sim::pipe();
  server.serve_connection(std::move(served));
  return std::move(client);
}

void expect_answer_and_idle_timeout(auto client) {
  EXPECT_TRUE(client.write(request));
  EXPECT_THAT(weft::io::read_all(client).value(), testing::AllOf(StartsWith("HTTP/1.1 200"), EndsWith("hello")));
  EXPECT_EQ(virtual_time_passed(), 5s + 2min);
}

TEST_F(servers_solo, http_answers_and_closes_an_idle_connection) {
  sim::explore({.seeds = some_seeds}, [] {
    http::server server{answer_slowly};
    expect_answer_and_idle_timeout(connect(server));
  });
}

TEST_F(servers_solo, https_does_the_same) {
  const weft::tls::server_config own = localhost_server_config();
  const weft::tls::client_config trusting = trusting_client_config();
  sim::explore({.seeds = some_seeds / 2}, [&] {
    http::server server{answer_slowly, {.tls = own}};
    expect_answer_and_idle_timeout(weft::tls::conn::client(connect(server), "localhost", trusting));
  });
}

TEST_F(servers_solo, http_refuses_a_head_that_never_ends) {
  sim::explore({.seeds = some_seeds}, [] {
    http::server server{answer_slowly};
    auto client = connect(server);
    EXPECT_TRUE(client.write(request.substr(0, 20)));
    weft::io::buffered_reader lines{client};
    EXPECT_THAT(std::string{lines.read_line().value().value()}, StartsWith("HTTP/1.1 408"));
    EXPECT_EQ(virtual_time_passed(), 10s);
  });
}

TEST_F(servers_solo, http_finishes_a_request_that_races_with_shutdown) {
  sim::explore({.seeds = some_seeds}, [] {
    http::server server{answer_slowly};
    auto client = connect(server);
    auto stopped = weft::async([&] { return server.shutdown(); });
    EXPECT_TRUE(client.write(request));
    EXPECT_THAT(weft::io::read_all(client).value(), EndsWith("hello"));
    client.close();
    EXPECT_TRUE(stopped.get());
  });
}

}  // namespace
}  // namespace weft_test
