// What the client sends and how it reads what comes back, against scripted servers.
#include "http/scripted_server.hpp"

namespace weft_test {
namespace {

using http_client = runtime_test;
using testing::StartsWith;

// The first error in a whole exchange with a server that says `text` and closes.
std::error_code fault_in(const std::string& text, const http::client_options& options = {}) {
  const scripted_server server{[&](scripted_conn& conn) {
    conn.read_head();
    conn.write(text);
  }};
  const weft::result<http::response> answer = http::client{options}.get(server.url());
  return answer ? error_of(answer->body().read_all()) : answer.error();
}

ANY_CALLER_TEST(http_client, sends_a_plain_request_and_reads_the_response) {
  const scripted_server server{[&](scripted_conn& conn) {
    EXPECT_EQ(conn.read_head(), "POST /a%20b?c HTTP/1.1\r\nHost: " + conn.wire.socket().local_address().to_string() +
                                    "\r\nUser-Agent: weft\r\nContent-Type: text/plain\r\nContent-Length: 2\r\n\r\n");
    EXPECT_EQ(conn.read(2), "hi");
    conn.write("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </x>\r\n\r\n");
    conn.write("HTTP/1.1 404 Gone Fishing\r\nX-A: 1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n");
    conn.write("1;x=y\r\nc\r\n0\r\nX-Sum: 3\r\n\r\n");
  }};
  const http::response answer = must(http::client{}.post(server.url("/a b?c#d"), "text/plain", "hi"));
  EXPECT_EQ(answer.status(), 404);
  EXPECT_EQ(answer.reason(), "Gone Fishing");
  EXPECT_EQ(answer.headers().get("x-a"), "1");
  EXPECT_FALSE(answer.headers().contains("Link"));
  EXPECT_EQ(answer.body().size(), std::nullopt);
  EXPECT_EQ(must(answer.body().read_all()), "abc");
  EXPECT_EQ(answer.trailers().get("X-Sum"), "3");
  answer.close();
  EXPECT_EQ(error_of(answer.body().read_all()), weft::errc::closed);
}

GOROUTINE_TEST(http_client, nothing_that_the_caller_gives_can_split_the_request) {
  const scripted_server server{mirror_heads};
  const http::client client;
  EXPECT_EQ(body_of(client.send({.url = "http://me:s%20cret@" + server.authority(),
                                 .headers = {{"Host", "a.test"},
                                             {"User-Agent", "x\r\nEvil: 1"},
                                             {"content-length", "9"},
                                             {"Transfer-Encoding", "chunked"}}})),
            "GET / HTTP/1.1\r\nHost: a.test\r\nUser-Agent: x  Evil: 1\r\nAuthorization: Basic bWU6cyBjcmV0\r\n\r\n");
  EXPECT_THAT(body_of(client.get("http://a:bc@" + server.authority())), HasSubstr("Basic YTpiYw==\r\n"));
  for (const char* method : {"", "GET /x HTTP/1.1\r\n", "CONNECT"}) {
    EXPECT_EQ(error_of(client.send({.method = method, .url = server.url()})), http::errc::bad_method);
  }
  EXPECT_EQ(error_of(client.get(server.url("/\r\nEvil: 1"))), http::errc::bad_url);
  EXPECT_EQ(error_of(client.send({.url = server.url(), .headers = {{"Host", "a b"}}})), http::errc::bad_host);
  EXPECT_MISUSE(http::client{{.max_connections_per_host = 0}});
}

GOROUTINE_TEST(http_client, responses_without_a_body_leave_the_connection_ready) {
  const scripted_server server{[](scripted_conn& conn) {
    for (const char* text : {"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n", "HTTP/1.1 204 No Content\r\n\r\n",
                             "HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\n\r\n",
                             "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"}) {
      conn.read_head();
      conn.write(text);
    }
  }};
  const http::client client;
  const http::response unread = must(client.head(server.url()));
  EXPECT_EQ(unread.headers().get("Content-Length"), "5");
  EXPECT_EQ(body_of(client.get(server.url())), "");
  EXPECT_EQ(body_of(client.get(server.url())), "");
  EXPECT_EQ(body_of(client.head(server.url())), "");
  EXPECT_EQ(server.accepted(), 1);
}

GOROUTINE_TEST(http_client, a_body_may_end_with_the_connection_but_tls_must_say_so) {
  for (const scheme spoken : {scheme::plain, scheme::secure}) {
    const scripted_server server{[](scripted_conn& conn) {
                                   conn.read_head();
                                   conn.write("HTTP/1.0 200 OK\r\n\r\nall");
                                   if (conn.number == 2) conn.wire.socket().close();
                                 },
                                 spoken};
    EXPECT_EQ(body_of(trusting_client().get(server.url())), "all");
    EXPECT_EQ(error_of(must(trusting_client().get(server.url())).body().read_all()),
              spoken == scheme::secure ? http::errc::truncated : std::error_code{});
  }
}

GOROUTINE_TEST(http_client, bad_or_oversized_responses_name_their_fault) {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  EXPECT_EQ(fault_in(""), http::errc::end_of_stream);
  EXPECT_EQ(fault_in("SSH-2.0-OpenSSH_9\r\n\r\n"), http::errc::bad_start_line);
  EXPECT_EQ(fault_in(ok), http::errc::truncated);
  EXPECT_EQ(fault_in(ok + "Content-Length: 5\r\n\r\nabc"), http::errc::truncated);
  EXPECT_EQ(fault_in(ok + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"), http::errc::ambiguous_framing);
  EXPECT_EQ(fault_in(ok + "Transfer-Encoding: chunked\r\n\r\nxyz\r\n\r\n"), http::errc::bad_chunk);
  EXPECT_EQ(fault_in(ok + "X: " + std::string(300'000, 'x')), http::errc::header_too_large);
  EXPECT_EQ(fault_in(ok + "Content-Length: 99999999999\r\n\r\n"), http::errc::body_too_large);
  EXPECT_EQ(fault_in(ok + "\r\n12345", {.max_read_all_bytes = 4}), http::errc::body_too_large);
  EXPECT_FALSE(fault_in(ok + "\r\n1234", {.max_read_all_bytes = 4}));
  std::string interim;
  for (int i = 0; i != 200; ++i) interim += "HTTP/1.1 102 Processing\r\n\r\n";
  EXPECT_EQ(fault_in(interim), http::errc::too_many_interim_responses);
}

GOROUTINE_TEST(http_client, verifies_the_server_and_tells_that_nothing_was_sent) {
  const scripted_server secure{mirror_heads, scheme::secure};
  bool sent = true;
  EXPECT_EQ(error_of(http::client{}.send({}, {.url = secure.url()}, sent)), weft::tls::errc::unknown_authority);
  EXPECT_FALSE(sent);
  EXPECT_EQ(error_of(trusting_client().send(ended_context(), {.url = secure.url()}, sent)),
            std::errc::operation_canceled);
  EXPECT_FALSE(sent);
  const scripted_server mute{[](scripted_conn& conn) { conn.read_head(); }};
  EXPECT_EQ(error_of(http::client{}.send({}, {.url = mute.url()}, sent)), http::errc::end_of_stream);
  EXPECT_TRUE(sent);
}

ANY_CALLER_TEST(http_client, gives_up_on_a_silent_server) {
  const scripted_server silent{[](scripted_conn& conn) { conn.stall(); }};
  expect_gives_up([&](const weft::context& ctx) { return error_of(http::client{}.get(ctx, silent.url())); });
  EXPECT_EQ(error_of(http::client{{.header_timeout = 5ms}}.get(silent.url())), std::errc::timed_out);
  EXPECT_EQ(error_of(http::client{{.connect_timeout = 5ms}}.get("https://" + silent.authority())),
            std::errc::timed_out);
  EXPECT_EQ(error_of(http::client{{.stall_timeout = 5ms}}.post(silent.url(), "a/b", std::string(16 * megabyte, 'x'))),
            std::errc::timed_out);
}

GOROUTINE_TEST(http_client, a_stalled_body_ends_with_either_context_or_the_time_out) {
  const scripted_server server{always_saying("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n")};
  const weft::context whole = live_context();
  const http::response answer = must(http::client{}.get(whole, server.url()));
  expect_gives_up([&](const weft::context& ctx) { return error_of(answer.body().read_all(ctx)); });
  {
    const parked_peer reader{
        [&] { EXPECT_EQ(error_of(answer.body().read_all(live_context())), std::errc::operation_canceled); }};
    whole.cancel();
  }
  EXPECT_TRUE(server.await_finished(1));
  const weft::result<http::response> hasty = http::client{{.stall_timeout = 50ms}}.get(server.url());
  EXPECT_EQ(hasty ? error_of(hasty->body().read_all()) : hasty.error(), std::errc::timed_out);
}

GOROUTINE_TEST(http_client, streams_both_ways_at_once) {
  const scripted_server server{[](scripted_conn& conn) {
    EXPECT_THAT(conn.read_head(), HasSubstr("Transfer-Encoding: chunked\r\n"));
    EXPECT_EQ(conn.read(9), "4\r\nping\r\n");
    conn.write("HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\npong");
    EXPECT_EQ(conn.read(5), "0\r\n\r\n");
    conn.write("end");
    mirror_heads(conn);
  }};
  const auto [from, to] = must(weft::make_pipe());
  http::streamed_body body{from};
  must(to.write("ping"));
  const http::client client;
  const http::response answer = must(client.send({.method = "PUT", .url = server.url(), .stream = &body}));
  std::string first(4, '\0');
  EXPECT_EQ(must(answer.body().read(first)), 4);
  EXPECT_EQ(first, "pong");
  must(to.close());
  EXPECT_EQ(must(answer.body().read_all()), "end");
  EXPECT_THAT(body_of(client.get(server.url())), StartsWith("GET"));
}

GOROUTINE_TEST(http_client, a_source_that_fails_never_yields_a_whole_request) {
  const scripted_server server{[](scripted_conn& conn) {
    conn.read_head();
    EXPECT_LT(conn.read_rest().size(), 4);
  }};
  const auto put = [&](auto source, std::optional<std::uint64_t> size) {
    http::streamed_body body{source, size};
    return error_of(http::client{}.send({.method = "PUT", .url = server.url(), .stream = &body}));
  };
  EXPECT_EQ(put(text_source{"abc"}, 4), http::errc::length_mismatch);
  EXPECT_EQ(put(text_source{"abcde"}, 4), http::errc::length_mismatch);
  EXPECT_EQ(put(net::tcp_conn{}, std::nullopt), weft::errc::closed);
  struct throwing_source {
    static weft::result<std::size_t> read(std::span<char> /*buffer*/) { throw test_error{"source"}; }
  };
  EXPECT_THROW(static_cast<void>(put(throwing_source{}, std::nullopt)), test_error);
}

GOROUTINE_TEST(http_client, hears_a_refusal_that_comes_before_the_body_is_sent) {
  const scripted_server server{[](scripted_conn& conn) {
    conn.read_head();
    conn.write("HTTP/1.1 413 Content Too Large\r\nContent-Length: 0\r\n\r\n");
    if (conn.number == 1) conn.stall();
  }};
  const http::client client;
  for (int i = 0; i != 2; ++i) {
    EXPECT_EQ(must(client.post(server.url(), "a/b", std::string(16 * megabyte, 'x'))).status(), 413);
  }
}

GOROUTINE_TEST(http_client, holds_the_body_back_when_it_expects_100_continue) {
  const scripted_server server{[](scripted_conn& conn) {
    conn.read_head();
    conn.write("HTTP/1.1 100 Continue\r\n\r\n");
    conn.reply(conn.read(4));
    conn.read_head();
    conn.write("HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n");
    EXPECT_EQ(conn.read_rest(), "");
  }};
  const http::client client;
  const http::client_request request{
      .method = "PUT", .url = server.url(), .headers = {{"Expect", "100-continue"}}, .body = "data"};
  EXPECT_EQ(body_of(client.send(request)), "data");
  EXPECT_EQ(must(client.send(request)).status(), 401);
  EXPECT_TRUE(server.await_finished(1));
}

// "/STATUS/LOCATION" redirects. Anything else is answered with the request.
void redirect_as_asked(scripted_conn& conn) {
  for (std::string head; !(head = conn.read_head()).empty();) {
    const std::string body = conn.read(head.contains("Content-Length: 4") ? 4 : 0);
    const std::size_t start = head.find(' ') + 1;
    const std::string target = head.substr(start, head.find(' ', start) - start);
    if (!target.starts_with("/3")) {
      conn.reply(head + body);
      continue;
    }
    conn.write("HTTP/1.1 " + target.substr(1, 3) + " Moved\r\nLocation: " + target.substr(5) +
               "\r\nContent-Length: 5\r\n\r\nmoved");
  }
}

GOROUTINE_TEST(http_client, redirects_change_or_keep_the_method) {
  const scripted_server server{redirect_as_asked};
  const http::client client;
  for (const std::string status : {"301", "302", "303"}) {
    EXPECT_THAT(body_of(client.post(server.url("/" + status + "/../end"), "a/b", "data")),
                AllOf(StartsWith("GET /end "), Not(HasSubstr("Content-")), Not(HasSubstr("data"))));
  }
  for (const std::string status : {"307", "308"}) {
    const http::response answer = must(client.post(server.url("/" + status + "//end"), "a/b", "data"));
    EXPECT_EQ(answer.url().to_string(), server.url("/end"));
    EXPECT_THAT(must(answer.body().read_all()), AllOf(StartsWith("POST /end "), HasSubstr("a/b"), HasSubstr("data")));
  }
  EXPECT_EQ(server.accepted(), 1);

  text_source source{"data"};
  http::streamed_body once{source, 4};
  EXPECT_EQ(must(client.send({.method = "PUT", .url = server.url("/307//end"), .stream = &once})).status(), 307);
  EXPECT_EQ(body_of(client.send({.url = server.url("/302//end"), .follow_redirects = false})), "moved");
  EXPECT_EQ(body_of(http::client{{.max_redirects = 0}}.get(server.url("/302//end"))), "moved");
  EXPECT_EQ(body_of(client.get(server.url("/302/"))), "moved");
  EXPECT_EQ(error_of(client.get(server.url("/302/file:///x"))), http::errc::bad_redirect);
  const http::client limited{{.max_redirects = 2}};
  EXPECT_EQ(must(limited.get(server.url("/302//302//end"))).status(), 200);
  EXPECT_EQ(error_of(limited.get(server.url("/302//302//302//end"))), http::errc::too_many_redirects);
}

GOROUTINE_TEST(http_client, credentials_stay_with_their_origin) {
  const scripted_server home{redirect_as_asked};
  const scripted_server other{redirect_as_asked};
  const scripted_server secure{redirect_as_asked, scheme::secure};
  const http::client client = trusting_client();
  const auto arriving = [&](const scripted_server& first, const std::string& location) {
    std::string start = first.url("/307/" + location);
    start.insert(start.find("127"), "me:pw@");
    return body_of(client.send(
        {.url = start, .headers = {{"Cookie", "c"}, {"Host", "own.test"}, {"Referer", "r"}, {"X-Kept", "1"}}}));
  };
  EXPECT_THAT(arriving(home, home.url()),
              AllOf(HasSubstr("Authorization"), HasSubstr("Cookie"), HasSubstr("own.test")));
  const auto is_bare =
      AllOf(HasSubstr("X-Kept"), Not(HasSubstr("Authorization")), Not(HasSubstr("Cookie")), Not(HasSubstr("own.test")));
  EXPECT_THAT(arriving(home, other.url()), is_bare);
  EXPECT_THAT(arriving(home, "//localhost" + home.authority().substr(home.authority().find(':'))), is_bare);
  EXPECT_THAT(arriving(home, other.url("/307/" + home.url())), is_bare);
  EXPECT_THAT(arriving(secure, home.url()), AllOf(is_bare, Not(HasSubstr("Referer"))));
}

}  // namespace
}  // namespace weft_test
