// The server over TLS, and against curl and openssl s_client.
#include "http/wire.hpp"
#include "support/certificates.hpp"

namespace weft_test {
namespace {

// NOLINTBEGIN(bugprone-unused-return-value): the server deals with a write that fails
namespace tls = weft::tls;
using http::request;
using http::response_writer;
using http_over_tls = runtime_test;
using http_peers_solo = runtime_test;

http::server_options secure(http::server_options options = {}) {
  options.tls = localhost_server_config();
  return options;
}

tls::conn dial_tls(const recorded_server& served) {
  tls::conn conn = must(tls::dial(served.server.local_address().to_string(), trusting_client_config()));
  conn.set_deadline(weft::now() + patience);
  return conn;
}

// All that the server sends in return, which must end with close_notify.
std::string converse(const tls::conn& conn, std::string_view bytes) {
  must(conn.write(bytes));
  return must(weft::io::read_all(conn));
}

GOROUTINE_TEST(http_over_tls, pipelined_requests_that_outgrow_a_record_are_all_answered) {
  recorded_server served{usual_routes(), secure()};
  std::string requests;
  // 32 bytes each, so that they end where a record and the server's buffer do.
  for (int i = 0; i < 1024; ++i) requests += get_hello;
  EXPECT_TRUE(converse(dial_tls(served), requests + "GET /hello HTTP/1.0\r\n\r\n").ends_with("hello"));
  EXPECT_EQ(served.statuses().size(), 1025);
}

GOROUTINE_TEST(http_over_tls, refusals_arrive_over_tls) {
  recorded_server served{usual_routes(), secure({.max_body_bytes = 1, .max_connections = 1})};
  {
    const tls::conn first = dial_tls(served);
    EXPECT_THAT(converse(dial_tls(served), get_hello), HasSubstr("503 Service Unavailable"));
    EXPECT_THAT(converse(first, request_head("PUT /echo", length_line(megabyte)) + std::string(megabyte, 'x')),
                HasSubstr("413 Content Too Large"));
  }
  EXPECT_TRUE(served.has_no_connections());
}

GOROUTINE_TEST(http_over_tls, a_stalled_handshake_is_dropped_and_a_failed_one_logged) {
  const recorded_server hasty{usual_routes(), secure({.header_timeout = 10ms})};
  wire_client stalled{hasty};
  stalled.send("\x16\x03\x01");
  EXPECT_EQ(stalled.rest(), "");
  recorded_server served{usual_routes(), secure()};
  wire_client plain{served};
  EXPECT_THAT(plain.ask(get_hello).body, HasSubstr("https://"));
  EXPECT_THAT(served.log(), ElementsAre(HasSubstr("TLS handshake with 127.0.0.1:")));
}

GOROUTINE_TEST(http_over_tls, a_shutdown_closes_an_idle_connection_in_order) {
  recorded_server served{usual_routes(), secure({.drain_grace = 0s})};
  const tls::conn conn = dial_tls(served);
  must(conn.write(get_hello));
  EXPECT_TRUE(eventually([&] { return served.statuses().size() == 1; }));
  must(served.server.shutdown());
  EXPECT_TRUE(must(weft::io::read_all(conn)).ends_with("hello"));
}

http::router peer_routes() {
  http::router routes = usual_routes();
  routes.handle("/stream", [](request& in, response_writer& out) {
    const std::string body = must(in.body().read_all());
    for (std::size_t at = 0; at < body.size(); at += 7001) out.write(std::string_view{body}.substr(at, 7001));
  });
  routes.handle("/tls", [](request& in, response_writer& out) {
    out.write(in.tls()->info().server_name + ' ' + in.tls()->info().alpn);
  });
  return routes;
}

void expect_curl_works(std::string_view scheme, http::server_options options) {
  const certificate_folder folder;
  recorded_server served{peer_routes(), std::move(options)};
  const std::string site = std::string{scheme} + "://127.0.0.1:" + std::to_string(served.server.port());
  const auto curl = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {"/usr/bin/env", "curl", "-q", "-sS", "--noproxy", "*", "--cacert", folder.path("ca.pem")});
    const outcome result = run_program(std::move(arguments));
    EXPECT_TRUE(clean(result));
    return result.out;
  };
  EXPECT_EQ(curl({"-w", " %{num_connects} ", site + "/hello", site + "/hello"}), "hello 1 hello 0 ");
  EXPECT_THAT(curl({"--head", site + "/hello"}), HasSubstr("Content-Length: 5\r\n"));
  const std::string text = numbered_text(2 * megabyte);
  const std::string file = '@' + folder.write("body", text);
  EXPECT_TRUE(curl({"--data-binary", file, "-H", "Expect: 100-continue", "--expect100-timeout", "600",
                    site + "/echo"}) == text);
  EXPECT_TRUE(curl({"--data-binary", file, "-H", "Transfer-Encoding: chunked", site + "/stream"}) == text);
  EXPECT_TRUE(curl({"--data-binary", file, "--http1.0", "--no-alpn", site + "/stream"}) == text);
  EXPECT_THAT(curl({"-H", "A: " + std::string(70'000, 'a'), site}), HasSubstr("431 Request Header Fields Too Large"));
  EXPECT_THAT(served.log(), ElementsAre());
}

TEST_F(http_peers_solo, curl) { expect_curl_works("http", {}); }
TEST_F(http_peers_solo, curl_over_tls) { expect_curl_works("https", secure()); }

TEST_F(http_peers_solo, openssl_s_client) {
  const certificate_folder folder;
  const tls::server_options offered{.certificates = {localhost_certificate().loaded()}, .alpn = {"http/1.1"}};
  const recorded_server served{peer_routes(), {.tls = offered}};
  const std::string requests = folder.write("requests", std::string{get_hello} + "GET /tls HTTP/1.0\r\n\r\n");
  for (const char* version : {"-tls1_2", "-tls1_3"}) {
    const outcome result =
        run_program({"/bin/sh", "-c", R"(exec openssl s_client "$@" <"$0")", requests, version, "-quiet", "-connect",
                     served.server.local_address().to_string(), "-servername", "localhost", "-alpn", "h2,http/1.1",
                     "-CAfile", folder.path("ca.pem"), "-verify_return_error"});
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.out, HasSubstr("\r\n\r\nhelloHTTP/1.1 200 OK\r\n"));
    EXPECT_TRUE(result.out.ends_with("localhost http/1.1")) << result.out;
  }
}
// NOLINTEND(bugprone-unused-return-value)

}  // namespace
}  // namespace weft_test
