// The client's connections: reuse, limits, idle time-outs, and the retry on a stale one.
#include "http/scripted_server.hpp"

namespace weft_test {
namespace {

using http_client_pool = runtime_test;

// A script that answers each request with the number of its connection.
void say_number(scripted_conn& conn) {
  while (!conn.read_head().empty()) conn.reply(std::to_string(conn.number));
}

ANY_CALLER_TEST(http_client_pool, reuses_a_connection_that_holds_no_goroutine_meanwhile) {
  for (const scheme spoken : {scheme::plain, scheme::secure}) {
    const std::size_t goroutines = weft::goroutine_count();
    const scripted_server server{say_number, spoken};
    const http::client client = trusting_client();
    EXPECT_EQ(body_of(client.get(server.url())), "1");
    must(client.get(server.url()));  // unread, but it has all arrived
    EXPECT_EQ(body_of(client.get(server.url())), "1");
    EXPECT_TRUE(eventually([&] { return weft::goroutine_count() <= goroutines + 2; }));  // the server's two
    client.close_idle_connections();
    EXPECT_TRUE(server.await_finished(1));
    EXPECT_EQ(body_of(client.send({.url = server.url(), .headers = {{"Connection", "close"}}})), "2");
    EXPECT_EQ(body_of(client.get(server.url())), "3");
  }
}

GOROUTINE_TEST(http_client_pool, does_not_reuse_a_connection_that_is_out_of_step_or_told_to_close) {
  for (const std::string text :
       {"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\naHTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nb",
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nConnection: close\r\n\r\na",
        "HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\na", "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\na",
        "HTTP/1.1 101 Switching Protocols\r\nUpgrade: x\r\n\r\n"}) {
    const scripted_server server{always_saying(text)};
    const http::client client;
    for (int i = 0; i != 2; ++i) must(client.get(server.url()));
    EXPECT_EQ(server.accepted(), 2) << text;
  }
}

GOROUTINE_TEST(http_client_pool, notices_before_sending_that_an_idle_connection_has_ended) {
  for (const scheme spoken : {scheme::plain, scheme::secure}) {
    const scripted_server server{[](scripted_conn& conn) { conn.reply(conn.read_head()); }, spoken};
    const http::client client = trusting_client();
    body_of(client.get(server.url()));
    ASSERT_TRUE(server.await_finished(1));
    EXPECT_THAT(body_of(client.post(server.url(), "a/b", "")), HasSubstr("Content-Length: 0\r\n"));
  }
}

GOROUTINE_TEST(http_client_pool, repeats_only_an_idempotent_request_that_a_stale_connection_lost) {
  for (const scheme spoken : {scheme::plain, scheme::secure}) {
    // Each connection answers one request, and drops the next.
    const scripted_server server{[](scripted_conn& conn) {
                                   const std::string head = conn.read_head();
                                   if (head.contains("/poison")) return;
                                   conn.reply(conn.read(head.contains("Length: 100000") ? 100'000 : 0));
                                   if (conn.read_head().contains("/half")) conn.write("HTTP/1.1 2");
                                   conn.wire.socket().close();
                                 },
                                 spoken};
    const auto after_one = [&](http::client_request request) {
      const http::client client = trusting_client();
      body_of(client.get(server.url()));
      const int before = server.accepted();
      const bool is_answered = client.send(std::move(request)).has_value();
      return std::pair{is_answered, server.accepted() - before};
    };
    const std::pair repeated{true, 1};
    const std::pair lost{false, 0};
    EXPECT_EQ(after_one({.url = server.url()}), repeated);
    EXPECT_EQ(after_one({.method = "PUT", .url = server.url(), .body = std::string(100'000, 'x')}), repeated);
    EXPECT_EQ(after_one({.method = "POST", .url = server.url(), .headers = {{"Idempotency-Key", "1"}}}), repeated);
    EXPECT_EQ(after_one({.method = "POST", .url = server.url()}), lost);
    EXPECT_EQ(after_one({.url = server.url("/half")}), lost);
    text_source source{"data"};
    http::streamed_body once{source};
    EXPECT_EQ(after_one({.method = "PUT", .url = server.url(), .stream = &once}), lost);
    EXPECT_EQ(after_one({.url = server.url("/poison")}), std::pair(false, 1));
  }
}

ANY_CALLER_TEST(http_client_pool, requests_past_the_limit_wait_for_a_place) {
  const scripted_server server{always_saying("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n")};
  const http::client client{{.max_connections_per_host = 1}};
  const http::response holder = must(client.get(server.url()));
  expect_gives_up([&](const weft::context& ctx) { return error_of(client.get(ctx, server.url())); });
  const parked_peer next{[&] { EXPECT_EQ(must(client.get(server.url())).status(), 200); }};
  EXPECT_EQ(server.accepted(), 1);
  holder.close();
}

GOROUTINE_TEST(http_client_pool, many_goroutines_share_a_few_connections) {
  const scripted_server server{mirror_heads};
  const http::client client{{.max_connections_per_host = 3}};
  in_parallel(16, [&](int worker) {
    for (int i = 0; i != 30; ++i) {
      const std::string target = "/" + std::to_string(worker) + "/" + std::to_string(i) + "/";
      EXPECT_THAT(body_of(client.get(server.url(target))), HasSubstr(target));
    }
  });
  EXPECT_LE(server.accepted(), 3);

  // Those that give up at any step lose no place.
  in_parallel(16, [&](int worker) {
    for (int i = 0; i != 10; ++i) static_cast<void>(client.get(weft::with_timeout({}, worker * 20us), server.url()));
  });
  const weft::context ctx = weft::with_timeout({}, patience);
  const std::array held{client.get(ctx, server.url()), client.get(ctx, server.url()), client.get(ctx, server.url())};
  for (const weft::result<http::response>& each : held) EXPECT_FALSE(error_of(each));
}

GOROUTINE_TEST(http_client_pool, idle_connections_are_limited_in_number_and_time) {
  const scripted_server first{say_number};
  const scripted_server second{say_number};
  const http::client client{{.max_idle_per_host = 1, .max_idle = 1}};
  {
    const std::array both{client.get(first.url()), client.get(first.url())};
  }
  EXPECT_TRUE(first.await_finished(1));
  body_of(client.get(second.url()));
  EXPECT_TRUE(first.await_finished(2));
  EXPECT_EQ(body_of(client.get(second.url())), "1");

  const http::client brief{{.idle_timeout = 5ms}};
  for (int finished = 3; finished != 5; ++finished) {
    body_of(brief.get(first.url()));
    EXPECT_TRUE(first.await_finished(finished));
  }
}

}  // namespace
}  // namespace weft_test
