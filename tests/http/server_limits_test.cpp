// What a server does with clients that break the protocol, pass a limit, stall or vanish, and how it shuts down.
#include <malloc.h>

#include "http/wire.hpp"

namespace weft_test {
namespace {

// NOLINTBEGIN(bugprone-unused-return-value): the server deals with a write that fails
using http::request;
using http::response_writer;
using http_limits = runtime_test;
using http_limits_solo = runtime_test;
using http_shutdown = runtime_test;

constexpr std::string_view chunked = "Transfer-Encoding: chunked\r\n";

// The refusal must arrive whole, and be the last thing on the connection.
void expect_refusal(recorded_server& served, const std::string& bytes, int status) {
  wire_client client{served};
  const wire_response response = client.ask(bytes);
  ASSERT_EQ(response.status, status) << bytes.substr(0, 200);
  ASSERT_TRUE(response.has("Connection: close")) << bytes.substr(0, 200);
  EXPECT_EQ(client.rest(), "");
  EXPECT_EQ(served.statuses().back(), status);
}

GOROUTINE_TEST(http_limits_solo, ambiguous_framing_gets_400_and_a_closed_connection) {
  recorded_server served;
  const std::string tail = "0\r\n\r\n" + std::string{get_hello};
  for (const char* lines : {
           "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n",
           "Transfer-Encoding: chunked\r\nContent-Length: 5\r\n",
           "Transfer-Encoding: identity\r\nContent-Length: 5\r\n",
           "Content-Length: 5\r\nContent-Length: 6\r\n",
           "Content-Length: 5\r\nContent-Length: 5\r\n",
           "Content-Length: 5, 5\r\n",
           "Content-Length: +5\r\n",
           "Content-Length: -5\r\n",
           "Content-Length: 0x5\r\n",
           "Content-Length: 5 5\r\n",
           "Content-Length:\r\n",
           "Content-Length: 18446744073709551621\r\n",
           "Content-Length : 5\r\n",
           "Transfer-Encoding: gzip\r\n",
           "Transfer-Encoding:\r\n",
           "Transfer-Encoding: xchunked\r\n",
           "Transfer-Encoding: chunked x\r\n",
           "Transfer-Encoding: chunked;q=1\r\n",
           "Transfer-Encoding: chunked, gzip\r\n",
           "Transfer-Encoding: chunked, chunked\r\n",
           "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n",
           "Transfer-Encoding:\r\n chunked\r\n",
           "Transfer-Encoding : chunked\r\n",
           "X: a\r\n Transfer-Encoding: chunked\r\n",
           "X: a\nTransfer-Encoding: chunked\r\n",
           "X: a\rTransfer-Encoding: chunked\r\n",
           "Host: second\r\n",
       }) {
    expect_refusal(served, request_head("POST /hello", lines) + tail, 400);
  }
  expect_refusal(served, "POST /hello HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n" + tail, 400);
  for (const char* chunk : {"x\r\n", "1\na\r\n", "1\r\nab\r\n", "1\r\na\n", "-1\r\n", "10000000000000001\r\na\r\n",
                            "1;a=\"\n\"\r\na\r\n", "1 \r\na\r\n", "0\r\nContent-Length: 1\r\n\r\n"}) {
    expect_refusal(served, request_head("POST /echo", chunked) + chunk + tail, 400);
    expect_refusal(served, request_head("POST /hello", chunked) + chunk + tail, 400);
  }
  EXPECT_THAT(served.statuses(), testing::Each(400));
  EXPECT_THAT(served.log(), ElementsAre());
}

GOROUTINE_TEST(http_limits_solo, other_bad_requests_get_their_own_status) {
  recorded_server served;
  for (const char* bytes : {"GET /hello HTTP/1.1\r\n\r\n", "GET /hello HTTP/1.1\r\nHost: a b\r\n\r\n",
                            "GET /hello\r\n\r\n", "GET /hello HTTP/1.1\nHost: h\n\n", "\x16\x03\x01\x02"}) {
    expect_refusal(served, bytes, 400);
  }
  for (const char* line :
       {"GET hello", "GET /%zz", "GET /%00", "GET *", "GET ftp://h/", "GET http://u@h/", "CONNECT h:1"}) {
    expect_refusal(served, request_head(line), 400);
  }
  expect_refusal(served, request_head("POST /echo", "Transfer-Encoding: gzip, chunked\r\n"), 501);
  expect_refusal(served, request_head("POST /echo", "Expect: more\r\n"), 417);
  expect_refusal(served, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 505);
}

GOROUTINE_TEST(http_limits, the_header_limit_is_exact_and_covers_chunk_headers_and_trailers) {
  constexpr std::size_t limit = 40'000;
  recorded_server served{usual_routes(), {.max_header_bytes = limit}};
  const auto head_of_size = [](std::size_t size) {
    std::string lines;
    while (lines.size() < limit / 2) lines += "A: b\r\n";
    return request_head("GET /hello",
                        lines + "B: " + std::string(size - lines.size() - get_hello.size() - 5, 'b') + "\r\n");
  };
  EXPECT_EQ(wire_client{served}.ask(head_of_size(limit)).status, 200);
  expect_refusal(served, head_of_size(limit + 1), 431);
  expect_refusal(served, "GET /" + std::string(4 * megabyte, 'a'), 431);
  expect_refusal(served, request_head("POST /echo", chunked) + "1;" + std::string(limit, 'a'), 431);
  expect_refusal(served, request_head("POST /echo", chunked) + "0\r\nA: " + std::string(limit, 'a'), 431);
}

GOROUTINE_TEST(http_limits, a_413_reaches_a_client_that_sends_everything_before_it_reads) {
  recorded_server served{usual_routes(), {.max_body_bytes = 10}};
  EXPECT_EQ(wire_client{served}.ask(request_head("POST /echo", length_line(10)) + "0123456789").status, 200);
  expect_refusal(served, request_head("POST /echo", "Expect: 100-continue\r\n" + length_line(11)), 413);
  expect_refusal(served, request_head("POST /echo", chunked) + "6\r\n012345\r\n5\r\n", 413);
  expect_refusal(served, request_head("POST /echo", length_line(8 * megabyte)) + std::string(8 * megabyte, 'x'), 413);
}

GOROUTINE_TEST(http_limits, a_head_that_trickles_gets_408) {
  recorded_server served{usual_routes(), {.header_timeout = 30ms}};
  wire_client client{served};
  client.ask(get_hello);
  client.send("GET /hello HTTP/1.1\r\n");
  EXPECT_TRUE(eventually([&] { return !client.conn.write("A: b\r\n") || client.conn.is_readable(); }));
  EXPECT_EQ(client.receive().status, 408);
  EXPECT_EQ(wire_client{served}.rest(), "");
}

GOROUTINE_TEST(http_limits, a_body_that_stalls_gets_408_and_one_that_is_cut_short_400) {
  recorded_server hasty{usual_routes(), {.body_timeout = 10ms}};
  expect_refusal(hasty, request_head("POST /echo", length_line(10)) + "01234", 408);
  const recorded_server served;
  wire_client client{served};
  client.send(request_head("POST /echo", length_line(10)) + "01234");
  must(client.conn.close_write());
  EXPECT_EQ(client.receive().status, 400);
}

GOROUTINE_TEST(http_limits, an_idle_connection_is_closed_but_a_slow_handler_is_not_idle) {
  const recorded_server served{[](request& in, response_writer& out) {
                                 if (weft::sleep_for(in.context(), 30ms)) out.write("late");
                               },
                               {.idle_timeout = 5ms}};
  wire_client client{served};
  EXPECT_EQ(client.ask(get_hello).body, "late");
  EXPECT_EQ(client.rest(), "");
}

GOROUTINE_TEST(http_limits, a_client_that_stops_reading_is_dropped) {
  recorded_server served{usual_routes(), {.write_timeout = 30ms}};
  const wire_client client{served};
  client.send(request_head("GET /endless"));
  EXPECT_TRUE(eventually([&] { return served.statuses().size() == 1; }));
  EXPECT_TRUE(served.has_no_connections());
  EXPECT_EQ(client.ending(), std::errc::connection_reset);
}

GOROUTINE_TEST(http_limits, the_kernel_queues_little_for_a_client_that_does_not_read) {
  const weft::chan<std::size_t> written{1};
  const auto flood = [&](http::request& /*in*/, http::response_writer& out) {
    std::size_t count = 0;
    for (const std::string piece(50'000, 'x'); out.write(piece);) count += piece.size();
    written.send(count);
  };
  const recorded_server served{flood, {.write_timeout = 30ms}};
  const wire_client client{served};
  client.send(get_hello);
  EXPECT_LT(written.recv(), megabyte);
}

GOROUTINE_TEST(http_limits, a_chunk_size_has_at_most_sixteen_digits) {
  recorded_server served;
  const std::string head = request_head("POST /echo", "Transfer-Encoding: chunked\r\n");
  EXPECT_EQ(wire_client{served}.ask(head + "0001\r\nx\r\n0000000000000001\r\ny\r\n0\r\n\r\n").body, "xy");
  EXPECT_EQ(wire_client{served}.ask(head + std::string(100, '0') + "1\r\nx\r\n0\r\n\r\n").status, 400);
}

GOROUTINE_TEST(http_limits, a_late_line_end_does_not_cut_off_the_last_response) {
  const weft::chan<bool> gate;
  const recorded_server served{[&](http::request& /*in*/, http::response_writer& out) {
    gate.send(true);
    gate.recv();
    return out.send(200, "text/plain", std::string(4 * megabyte, 'x'));
  }};
  wire_client client{served};
  client.send(request_head("GET /", "Connection: close\r\n"));
  gate.recv();
  client.send("\r\n");
  gate.send(true);
  EXPECT_EQ(client.receive_head().status, 200);
  EXPECT_GE(client.rest().size(), 4 * megabyte);
}

GOROUTINE_TEST(http_limits, a_stalled_response_does_not_hold_up_a_body_that_was_expected) {
  const weft::chan<char> bytes{3};
  const recorded_server served{[&](http::request& in, http::response_writer& out) {
    weft::task_group writer;
    for (std::array<char, 1> next; must(in.body().read(next)) != 0; bytes.send(next[0])) {
      if (next[0] == 'a') writer.go([&] { std::ignore = out.write(std::string(8 * megabyte, 'x')); });
    }
  }};
  wire_client client{served};
  client.send(request_head("POST /", "Expect: 100-continue\r\n" + length_line(3)));
  EXPECT_EQ(client.receive_head().status, 100);
  for (const char each : {'a', 'b', 'c'}) {
    client.send({&each, 1});
    EXPECT_EQ(bytes.recv(weft::with_timeout({}, patience)), each);
    if (each == 'a') {
      EXPECT_EQ(client.receive_head().status, 200);
    }
  }
}

GOROUTINE_TEST(http_limits, idle_connections_hold_no_goroutine) {
  recorded_server served;
  const std::size_t before = weft::goroutine_count();
  std::vector<wire_client> clients;
  for (int i = 0; i < 20; ++i) EXPECT_EQ(clients.emplace_back(served).ask(get_hello).status, 200);
  EXPECT_TRUE(eventually([&] { return weft::goroutine_count() == before; }));
}

GOROUTINE_TEST(http_limits, slow_stalled_and_vanishing_clients_delay_nobody_and_leave_nothing) {
  recorded_server served;
  std::vector<wire_client> troubled;
  for (int i = 0; i < 4; ++i) {
    for (const std::string& bytes : {std::string{}, std::string{"GET /he"}, request_head("POST /echo", length_line(9)),
                                     request_head("GET /endless")}) {
      troubled.emplace_back(served).send(bytes);
    }
  }
  EXPECT_EQ(wire_client{served}.ask(get_hello).body, "hello");
  for (std::size_t i = 0; i < troubled.size() / 2; ++i) must(troubled[i].conn.reset_on_close());
  troubled.clear();
  EXPECT_TRUE(served.has_no_connections());
  EXPECT_THAT(served.log(), ElementsAre());
}

GOROUTINE_TEST(http_limits, a_connection_past_the_limit_gets_503) {
  recorded_server served{usual_routes(), {.max_connections = 1}};
  wire_client first{served};
  EXPECT_EQ(first.ask(get_hello).status, 200);
  expect_refusal(served, std::string{get_hello}, 503);
  EXPECT_TRUE(wire_client{served}.receive().has("Retry-After: 1"));
  first.conn.close();
  EXPECT_TRUE(served.has_no_connections());
  EXPECT_EQ(wire_client{served}.ask(get_hello).status, 200);
}

GOROUTINE_TEST(http_limits_solo, connections_leave_a_quarter_of_the_descriptors_to_handlers) {
  recorded_server served;
  std::array<tcp_pair, 7> pairs;
  {
    const auto limit = limit_descriptors(8);
    for (tcp_pair& each : pairs) served.server.serve_connection(std::move(each.server));
  }
  EXPECT_EQ(wire_client{std::move(pairs[5].client)}.ask(get_hello).status, 200);
  EXPECT_EQ(wire_client{std::move(pairs[6].client)}.receive().status, 503);
}

GOROUTINE_TEST(http_limits_solo, an_idle_connection_holds_no_stack_and_no_buffer) {
  if (sanitized) GTEST_SKIP() << "the sanitizers keep freed memory";
  constexpr long count = 400;
  http::server server = must(http::serve("127.0.0.1:0", usual_routes()));
  std::vector<wire_client> clients;
  clients.reserve(count + 20);
  const auto grow = [&](long more) {
    for (; more != 0; --more) clients.emplace_back(must(net::dial(server.local_address()))).ask(get_hello);
    return std::pair{static_cast<long>(mallinfo2().uordblks), 1024 * status_field("RssAnon:")};
  };
  const auto before = grow(20);
  const auto after = grow(count);
  // The clients are counted too. A stack would be 4096 bytes at least.
  EXPECT_LT((after.first - before.first) / count, 2000);
  EXPECT_LT((after.second - before.second) / count, 4000);
}

GOROUTINE_TEST(http_limits_solo, mangled_requests_end_in_a_closed_connection) {
  std::mt19937 random = seeded_random();
  recorded_server served;
  const std::string sound = request_head("POST /echo?a=%41", chunked) + "2;x=y\r\nab\r\n0\r\nT: t\r\n\r\n" +
                            request_head("PUT http://h/echo", "Expect: 100-continue\r\n" + length_line(2)) + "ab";
  for (int round = 0; round < scaled(1000, 300, 100); ++round) {
    std::string bytes = sound;
    for (auto changes = 1 + (random() % 3); changes != 0; --changes) {
      constexpr std::string_view letters{"\r\n \t:;,%/0f\"\0\xff", 14};
      bytes.replace(random() % bytes.size(), random() % 3, random() % 3, letters[random() % letters.size()]);
    }
    wire_client client{served};
    client.send(bytes);
    must(client.conn.close_write());
    const std::string answer = client.rest();
    ASSERT_TRUE(answer.starts_with("HTTP/1.1 ")) << bytes;
  }
  EXPECT_THAT(served.log(), ElementsAre());
}

// Its handler says when it has started, and then waits to be released, or for its context.
struct gated_server {
  weft::chan<bool> started{1};
  weft::chan<bool> release;
  recorded_server served{[this](request& in, response_writer& out) {
                           if (in.path() != "/gated") return;
                           started.send(true);
                           out.write(release.recv(in.context()) ? "finished" : "given up");
                         },
                         {.drain_grace = 0s}};
};

ANY_CALLER_TEST(http_shutdown, requests_in_flight_finish_and_idle_connections_close) {
  gated_server gated;
  http::server& server = gated.served.server;
  wire_client idle{gated.served};
  idle.ask(get_hello);
  wire_client busy{gated.served};
  busy.send(request_head("GET /gated"));
  gated.started.recv();
  peer stopper{[&] { must(server.shutdown()); }};
  EXPECT_EQ(idle.rest(), "");
  EXPECT_FALSE(stopper.finished());
  gated.release.send(true);
  const wire_response last = busy.receive();
  EXPECT_EQ(last.body, "finished");
  EXPECT_TRUE(last.has("Connection: close"));
  busy.conn.close();
  stopper.join();
  EXPECT_EQ(error_of(net::dial(server.local_address())), std::errc::connection_refused);
  EXPECT_EQ(error_of(server.listen("127.0.0.1:0")), weft::errc::closed);
}

GOROUTINE_TEST(http_shutdown, the_deadline_cuts_connections_and_ends_contexts) {
  gated_server gated;
  expect_gives_up([&](const weft::context& ctx) { return error_of(gated.served.server.wait(ctx)); });
  const wire_client busy{gated.served};
  busy.send(request_head("GET /gated"));
  gated.started.recv();
  EXPECT_EQ(error_of(gated.served.server.shutdown(5ms)), std::errc::timed_out);
  EXPECT_EQ(busy.ending(), std::errc::connection_reset);
  gated.served.server.wait();
}

GOROUTINE_TEST(http_shutdown, a_request_that_was_sent_before_it_is_answered_even_without_grace) {
  gated_server gated;
  std::vector<wire_client> clients;
  for (int i = 0; i < 20; ++i) clients.emplace_back(gated.served).send(get_hello);
  const peer stopper{[&] { must(gated.served.server.shutdown()); }};
  for (wire_client& client : clients) EXPECT_EQ(client.receive().status, 200);
  clients.clear();
}

GOROUTINE_TEST(http_shutdown, busy_clients_lose_no_request) {
  recorded_server served{usual_routes(), {.drain_grace = patience}};
  weft::wait_group clients;
  for (int i = 0; i < 8; ++i) {
    clients.go([client = wire_client{served}]() mutable {
      while (!client.ask(get_hello).has("Connection: close")) {
      }
    });
  }
  EXPECT_TRUE(eventually([&] { return served.statuses().size() > 50; }));
  must(served.server.shutdown());
  clients.wait();
}
// NOLINTEND(bugprone-unused-return-value)

}  // namespace
}  // namespace weft_test
