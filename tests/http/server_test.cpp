// What a server does with well-behaved clients: the protocol, routing, handlers and contexts.
#include <sys/socket.h>

#include "http/wire.hpp"

namespace weft_test {
namespace {

// NOLINTBEGIN(bugprone-unused-return-value): the server deals with a write that fails
using http::request;
using http::response_writer;
using http_server = runtime_test;
using http_server_solo = runtime_test;
using testing::ContainsRegex;

ANY_CALLER_TEST(http_server, a_connection_serves_one_request_after_another) {
  recorded_server served;
  wire_client client{served};
  const wire_response first = client.ask(get_hello);
  EXPECT_EQ(first.body, "hello");
  EXPECT_TRUE(first.head.starts_with("HTTP/1.1 200 OK\r\n"));
  EXPECT_TRUE(first.has("Content-Type: text/plain; charset=utf-8"));
  EXPECT_THAT(first.head, ContainsRegex("\r\nDate: [A-Z][a-z]{2}, [0-9]{2} [A-Z][a-z]{2} 2[0-9]{3} [0-9:]{8} GMT\r\n"));
  const std::string text = numbered_text(megabyte);
  EXPECT_TRUE(client.ask(request_head("POST /echo", length_line(text.size())) + text + "\r\n").body == text);
  EXPECT_TRUE(client.ask(request_head("GET /hello", "Connection: Close\r\n")).has("Connection: close"));
  EXPECT_EQ(client.rest(), "");
  EXPECT_THAT(served.statuses(), ElementsAre(200, 200, 200));
}

GOROUTINE_TEST(http_server, a_handler_sees_the_request_decoded) {
  const recorded_server served{[](request& in, response_writer& out) {
    for (const std::string_view part : {in.method(), in.version(), in.host(), in.target(), in.path(), in.raw_query(),
                                        in.query().get("q"), in.headers().get("x-name")}) {
      out.write(std::string{part} + '|');
    }
    out.write(in.remote_address().host() + (in.tls() == nullptr ? " plain" : " tls"));
  }};
  wire_client client{served};
  EXPECT_EQ(client.ask(request_head("PURGE /a%20b+?q=c+d%26", "X-Name:  n \r\n")).body,
            "PURGE|HTTP/1.1|h|/a%20b+?q=c+d%26|/a b+|q=c+d%26|c d&|n|127.0.0.1 plain");
  EXPECT_EQ(client.ask(request_head("GET HTTP://other:81?q=1")).body,
            "GET|HTTP/1.1|other:81|/?q=1|/|q=1|1||127.0.0.1 plain");
}

GOROUTINE_TEST(http_server, http_1_0_keeps_alive_only_on_request_and_gets_no_chunks) {
  http::router routes = usual_routes();
  routes.handle("/stream", [](request&, response_writer& out) {
    out.flush();
    out.write("streamed");
  });
  const recorded_server served{routes};
  wire_client client{served};
  EXPECT_TRUE(client.ask("GET /hello HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").has("Connection: keep-alive"));
  EXPECT_TRUE(client.ask("GET /stream HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").has("Connection: close"));
  EXPECT_EQ(client.rest(), "streamed");
  wire_client plain{served};
  EXPECT_EQ(plain.ask("GET /hello HTTP/1.0\r\n\r\n").body, "hello");
  EXPECT_EQ(plain.rest(), "");
}

GOROUTINE_TEST(http_server, head_204_and_304_have_no_body) {
  http::router routes = usual_routes();
  routes.handle("/status/{code}", [](request& in, response_writer& out) {
    out.write("dropped");
    out.set_status(std::stoi(std::string{in.param("code")}));
    EXPECT_EQ(error_of(out.write("refused")), http::errc::length_mismatch);
  });
  recorded_server served{routes};
  wire_client client{served};
  client.send(request_head("HEAD /hello") + request_head("GET /status/204") + request_head("GET /status/304"));
  EXPECT_TRUE(client.receive_head().has("Content-Length: 5"));
  EXPECT_THAT(client.receive_head().head, Not(HasSubstr("Content-")));
  EXPECT_EQ(client.receive_head().status, 304);
  EXPECT_EQ(client.ask(get_hello).body, "hello");
  client.send(request_head("HEAD /endless"));
  EXPECT_THAT(client.receive_head().head, Not(HasSubstr("Content-Length")));
  client.conn.close();
  EXPECT_TRUE(served.has_no_connections());
}

GOROUTINE_TEST(http_server, chunked_bodies_stream_both_ways_at_once_with_trailers) {
  const recorded_server served{[](request& in, response_writer& out) {
    EXPECT_EQ(in.body().size(), std::nullopt);
    std::array<char, 64> buffer;
    while (const std::size_t count = must(in.body().read(buffer))) {
      out.write({buffer.data(), count});
      out.flush();
    }
    EXPECT_FALSE(in.headers().contains("Sum"));
    out.trailers().add("Echoed", in.trailers().get("Sum"));
  }};
  wire_client client{served};
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(client.ask(request_head("POST /", "Transfer-Encoding: Chunked\r\n") + "3;a=\"b\"\r\none\r\n")
                    .has("Transfer-Encoding: chunked"));
    EXPECT_EQ(client.take(8), "3\r\none\r\n");
    client.send("A\r\n0123456789\r\n0\r\nSum: 13\r\n\r\n");
    EXPECT_EQ(client.take(32), "a\r\n0123456789\r\n0\r\nEchoed: 13\r\n\r\n");
  }
}

GOROUTINE_TEST(http_server, continue_is_sent_when_the_body_is_read_and_only_then) {
  const recorded_server served;
  wire_client client{served};
  const std::string lines = "Expect: 100-Continue\r\n" + length_line(4);
  EXPECT_EQ(client.ask(request_head("PUT /echo", lines)).status, 100);
  EXPECT_EQ(client.ask("body").body, "body");
  const wire_response unread = client.ask(request_head("PUT /missing", lines));
  EXPECT_EQ(unread.status, 404);
  EXPECT_TRUE(unread.has("Connection: close"));
  EXPECT_EQ(client.rest(), "");
}

GOROUTINE_TEST(http_server, an_unread_body_is_never_taken_for_a_request) {
  recorded_server served;
  wire_client client{served};
  const std::string hidden = request_head("GET /missing");
  EXPECT_EQ(client.ask(request_head("POST /hello", length_line(hidden.size()))).body, "hello");
  EXPECT_EQ(client.ask(hidden + std::string{get_hello}).body, "hello");
  EXPECT_TRUE(client.ask(request_head("POST /hello", length_line(megabyte)) + hidden).has("Connection: close"));
  EXPECT_EQ(client.rest(), "");
  EXPECT_THAT(served.statuses(), ElementsAre(200, 200, 200));
}

GOROUTINE_TEST(http_server, pipelined_requests_are_answered_in_order_however_they_are_split) {
  std::mt19937 random = seeded_random();
  std::string requests;
  std::vector<std::string> bodies;
  for (int i = 0; i < 200; ++i) {
    const std::string& body =
        bodies.emplace_back(std::to_string(i) + numbered_text(i % 50 == 0 ? 40'000 : random() % 9));
    if (random() % 2 == 0) {
      requests += request_head("POST /echo", length_line(body.size())) + body;
    } else {
      requests += request_head("POST /echo", "Transfer-Encoding: chunked\r\n");
      for (const char letter : body) requests += std::string{"1\r\n"} + letter + "\r\n";
      requests += "0\r\n\r\n";
    }
    if (random() % 4 == 0) requests += "\r\n";
  }
  const recorded_server served;
  wire_client client{served};
  const peer sender{[&] {
    for (std::string_view rest = requests; !rest.empty(); weft::yield()) {
      const std::string_view piece = rest.substr(0, random() % 30 == 0 ? 20'000 : 1 + (random() % 12));
      client.send(piece);
      rest.remove_prefix(piece.size());
    }
  }};
  for (const std::string& body : bodies) ASSERT_TRUE(client.receive().body == body);
}

GOROUTINE_TEST(http_server, a_request_may_come_one_byte_at_a_time) {
  const recorded_server served;
  wire_client client{served};
  for (const char letter :
       "\r\n" + request_head("POST /echo", "Transfer-Encoding: chunked\r\n") + "2\r\nab\r\n0\r\n\r\n") {
    client.send({&letter, 1});
    weft::sleep_for(200us);
  }
  EXPECT_EQ(client.receive().body, "ab");
}

GOROUTINE_TEST(http_server, a_slow_handler_holds_back_no_earlier_response) {
  const weft::chan<bool> release;
  http::router routes = usual_routes();
  routes.handle("/wait", [&](request& in, response_writer&) { static_cast<void>(release.recv(in.context())); });
  const recorded_server served{routes};
  wire_client client{served};
  EXPECT_EQ(client.ask(std::string{get_hello} + request_head("GET /wait")).body, "hello");
  release.close();
  EXPECT_TRUE(client.receive().has("Content-Length: 0"));
}

GOROUTINE_TEST(http_server, a_throw_gives_500_and_one_log_line_and_the_connection_goes_on) {
  http::router routes = usual_routes();
  routes.handle("/throw", [](request& in, response_writer& out) {
    out.headers().set("Set-Cookie", "secret");
    out.write("partial");
    if (in.query().contains("late")) out.flush();
    throw test_error{"two\nlines"};
  });
  recorded_server served{routes};
  wire_client client{served};
  const wire_response failed = client.ask(request_head("GET /throw"));
  EXPECT_EQ(failed.body, "500 Internal Server Error\n");
  EXPECT_THAT(failed.head, Not(HasSubstr("secret")));
  EXPECT_THAT(served.log(), ElementsAre(ContainsRegex("^GET /throw from 127.0.0.1:.*test_error: two%0Alines$")));
  EXPECT_EQ(client.ask(get_hello).body, "hello");
  EXPECT_TRUE(wire_client{served}
                  .ask(request_head("PUT /throw", "Expect: 100-continue\r\n" + length_line(1)))
                  .has("Connection: close"));
  client.send(request_head("GET /throw?late"));
  EXPECT_EQ(client.ending(), std::errc::connection_reset);
}

GOROUTINE_TEST(http_server, a_handler_cannot_break_the_framing) {
  recorded_server served{[](request& in, response_writer& out) {
    for (const auto& [name, value] : in.query()) out.headers().add(name, value);
    EXPECT_MISUSE(out.set_status(100));
    out.write("12345");
  }};
  wire_client client{served};
  EXPECT_TRUE(client.ask(request_head("GET /?X=a%0D%0A%0D%0AHTTP/1.1")).has("X: a    HTTP/1.1"));
  EXPECT_THAT(client.ask(request_head("GET /?Transfer-Encoding=chunked")).head, Not(HasSubstr("chunked")));
  EXPECT_EQ(client.ask(request_head("GET /?Content-Length=many")).body, "12345");
  for (const char* target : {"GET /?Content-Length=4", "GET /?Content-Length=6", "GET /?a%0Ab=c"}) {
    EXPECT_EQ(client.ask(request_head(target)).status, 500) << target;
  }
  EXPECT_EQ(served.log().size(), 3);
  EXPECT_EQ(client.ask(request_head("GET /?connection=close")).body, "12345");
  EXPECT_EQ(client.rest(), "");
}

GOROUTINE_TEST(http_server, the_context_ends_when_the_client_leaves_or_the_handler_returns) {
  const weft::chan<weft::context> contexts{1};
  const weft::context base = weft::with_value(weft::context{}, 7);
  recorded_server served{[&](request& in, response_writer&) {
                           contexts.send(in.context());
                           if (in.path() == "/wait") in.context().wait();
                         },
                         {.base_context = base}};
  wire_client client{served};
  client.ask(get_hello);
  EXPECT_EQ(contexts.recv()->err(), std::errc::operation_canceled);
  client.send(request_head("POST /wait", length_line(9)));
  const weft::context waiting = *contexts.recv();
  EXPECT_EQ(*waiting.value<int>(), 7);
  client.send("unread");
  weft::sleep_for(2ms);
  EXPECT_FALSE(waiting.err());
  client.conn.close();
  EXPECT_EQ(waiting.wait(), std::errc::operation_canceled);
  EXPECT_TRUE(served.has_no_connections());
}

GOROUTINE_TEST(http_server, any_connected_stream_can_be_served) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  http::server server{usual_routes()};
  server.serve_connection(must(net::unix_conn::adopt(ends[0])));
  wire_client paired{must(net::unix_conn::adopt(ends[1]))};
  paired.send(get_hello);
  must(paired.conn.close_write());
  EXPECT_TRUE(paired.rest().ends_with("\r\n\r\nhello"));
  const std::string name = "@weft-http-" + std::to_string(getpid());
  server.serve(must(net::listen_unix(name)));
  EXPECT_EQ(wire_client{must(net::dial_unix(name))}.ask(get_hello).body, "hello");
}

GOROUTINE_TEST(http_server_solo, the_most_specific_route_wins) {
  http::router routes;
  for (const char* pattern :
       {"GET /{$}", "GET /users/{id}", " delete  /users/{id}\n", "GET /users/me", "/users/{id}/posts/{post}",
        "GET /users/me/settings", "PUT /files/{path...}", "GET /static/", "HEAD /static/", "/caf%C3%A9"}) {
    routes.handle(pattern, [](request& in, response_writer& out) {
      out.write(in.route());
      for (const char* name : {"id", "post", "path"}) out.write(std::string{"|"}.append(in.param(name)));
    });
  }
  const recorded_server served{routes};
  wire_client client{served};
  const auto ask = [&](std::string_view line) { return client.ask(request_head(line)); };
  EXPECT_EQ(ask("GET /").body, "/{$}|||");
  EXPECT_EQ(ask("GET /users/a%2Fb%20c?x").body, "/users/{id}|a/b c||");
  EXPECT_EQ(ask("GET /users/%6De").body, "/users/me|||");
  EXPECT_EQ(ask("DELETE /users/me").body, "/users/{id}|me||");
  EXPECT_EQ(ask("POST /users/m%65/posts/7").body, "/users/{id}/posts/{post}|me|7|");
  EXPECT_EQ(ask("PUT /files/a/b%20c/").body, "/files/{path...}|||a/b c/");
  EXPECT_EQ(ask("PUT /files/").body, "/files/{path...}|||");
  EXPECT_EQ(ask("GET /static/a/b").body, "/static/|||");
  EXPECT_EQ(ask("GET /caf\xc3\xa9").status, 200);
  EXPECT_EQ(ask("OPTIONS *").status, 200);
  for (const char* line : {"GET /other", "GET /users/", "GET /users/1/", "GET /users/1/posts"}) {
    EXPECT_EQ(ask(line).status, 404) << line;
  }
  const wire_response refused = ask("POST /users/me");
  EXPECT_EQ(refused.status, 405);
  EXPECT_TRUE(refused.has("Allow: DELETE, GET, HEAD"));
  EXPECT_TRUE(ask("GET /static?a=b").has("Location: /static/?a=b"));
  EXPECT_TRUE(ask("PUT /files/a/../../../b/./c").has("Location: /b/c"));
  EXPECT_TRUE(ask("GET //\\other.example/").has("Location: /%5Cother.example/"));
  for (const char* line : {"PUT /files/%2e%2e/x", "PUT /files/a%2F..%2F..", "PUT /files/%2Fetc"}) {
    EXPECT_EQ(ask(line).status, 400) << line;
  }
}

TEST_F(http_server_solo, bad_patterns_and_options_are_refused) {
  const auto nothing = [](request&, response_writer&) {};
  http::router routes;
  routes.handle("GET /a/{id}", nothing);
  for (const char* pattern : {"", "a", "GET", "GET/a", "example.com/a", "G T /a", "/a//b", "/a/../b", "/{", "/a{b}",
                              "/{}", "/{...}", "/{a}/{a}", "/{a...}/b", "/{$}/b", "/a?b", "/%zz", "GET /a/{other}"}) {
    EXPECT_MISUSE(routes.handle(pattern, nothing)) << pattern;
  }
  EXPECT_MISUSE(http::server{nothing, {.idle_timeout = 0s}});
  EXPECT_MISUSE(http::server{nothing, {.max_connections = -1}});
  EXPECT_EQ(error_of(http::serve("no port", nothing)), weft::errc::missing_port);
}

GOROUTINE_TEST(http_server, middleware_wraps_every_answer_and_may_hand_over_to_another_goroutine) {
  const weft::chan<std::string> seen{8};
  http::router routes = usual_routes();
  routes.use([&](request& in, response_writer& out, const http::handler& next) {
    in.set_context(weft::with_value(in.context(), std::string{"user"}));
    next(in, out);
    seen.send(std::string{in.route()} + ' ' + std::to_string(out.status()));
  });
  routes.use([move_only = std::make_unique<int>()](request& in, response_writer& out, const http::handler& next) {
    weft::async([&] { next(in, out); }).get();
  });
  routes.handle("GET /who/{x}",
                [](request& in, response_writer& out) { out.send_text(201, *in.context().value<std::string>()); });
  routes.not_found([](request&, response_writer& out) { out.redirect("/hello"); });
  const recorded_server served{routes, {.max_body_bytes = 1}};
  wire_client client{served};
  EXPECT_EQ(client.ask(request_head("GET /who/1")).body, "user");
  EXPECT_EQ(seen.recv(), "/who/{x} 201");
  EXPECT_TRUE(client.ask(request_head("GET /missing")).has("Location: /hello"));
  EXPECT_EQ(seen.recv(), " 302");
  EXPECT_EQ(client.ask(get_hello).body, "hello");
  EXPECT_EQ(seen.recv(), "/hello 200");
}

GOROUTINE_TEST(http_server, a_proxy_passes_on_the_whole_target_that_was_routed) {
  const recorded_server back{[](request& in, response_writer& out) { out.write(in.target()); }};
  http::upstream backends{{{"http://" + back.server.local_address().to_string() + "/base"}}};
  http::router routes;
  routes.handle("/", http::reverse_proxy(backends));
  const recorded_server front{routes};
  wire_client client{front};
  EXPECT_EQ(client.ask(request_head("GET /a%2Fb?c=%20")).body, "/base/a%2Fb?c=%20");
  EXPECT_EQ(client.ask(request_head("GET /a#b?c#d")).body, "/base/a%23b?c%23d");
  EXPECT_EQ(client.ask(request_head("GET /..#")).body, "/base/..%23");
}
// NOLINTEND(bugprone-unused-return-value)

}  // namespace
}  // namespace weft_test
