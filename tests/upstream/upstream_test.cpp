// Weighted HTTP back ends: shares, failover and what is never sent twice, against real servers.
#include <weft/http/server.hpp>
#include <weft/http/upstream.hpp>

#include "support/harness.hpp"

namespace weft_test {
namespace {

namespace http = weft::http;
using upstreams = runtime_test;

// Answers with its name, the target, any credentials and the body, unless it is told to misbehave.
struct test_server {
  explicit test_server(std::string own_name) : name(std::move(own_name)) { EXPECT_TRUE(server.listen("127.0.0.1:0")); }

  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(server.port()); }

  void respond(http::request& request, http::response_writer& out) {
    const std::string body = request.body().read_all().value_or("");
    ++requests;
    if (hangs) std::ignore = request.context().wait();
    if (hangs_up) return out.abort();
    const std::string credentials{request.headers().get("Authorization")};
    static_cast<void>(out.send(status, "text/plain", name + std::string{request.target()} + credentials + body));
  }

  std::string name;
  std::atomic<int> requests{0};
  std::atomic<int> status{200};
  std::atomic<bool> hangs{false};
  std::atomic<bool> hangs_up{false};
  http::server server{[this](http::request& request, http::response_writer& out) { respond(request, out); }};
};

std::string text_of(const weft::result<http::response>& answer) {
  return answer ? answer->body().read_all().value() : "failed";
}

// Every request goes to the first back end first.
http::upstream first_then_second(const std::string& first, const std::string& second,
                                 http::upstream_options options = {}) {
  options.balancing.max_failures = 0;
  return http::upstream{{{first, 1000}, {second, 1}}, std::move(options)};
}

GOROUTINE_TEST(upstreams, share_requests_by_weight) {
  test_server a{"a"};
  test_server b{"b"};
  http::upstream both{{{a.url(), 7}, {b.url(), 3}}};
  in_parallel(10, [&](int) {
    for (int i = 0; i < 20; ++i) EXPECT_THAT(text_of(both.get("/x")), testing::EndsWith("/x"));
  });
  EXPECT_EQ(a.requests, 140);
  EXPECT_EQ(b.requests, 60);
}

GOROUTINE_TEST(upstreams, do_not_blame_a_back_end_for_where_it_redirects) {
  const std::string dead = test_server{"gone"}.url();
  const auto redirects =
      http::serve("127.0.0.1:0", [&](http::request& /*in*/, http::response_writer& out) { return out.redirect(dead); });
  test_server b{"b"};
  http::upstream both = first_then_second("http://" + redirects->local_address().to_string(), b.url());
  EXPECT_EQ(error_of(both.get("/x")), std::errc::connection_refused);
  EXPECT_EQ(b.requests, 0);
}

GOROUTINE_TEST(upstreams, lose_no_request_when_a_back_end_dies_and_use_it_when_it_returns) {
  test_server a{"a"};
  test_server b{"b"};
  http::upstream both{{{a.url()}, {b.url()}}, {.balancing = {.ejection = 1ms, .max_ejection = 5ms}}};
  in_parallel(8, [&](int client) {
    for (int i = 0; i < 20; ++i) {
      if (client == 0 && i == 5) a.hangs_up = true;
      EXPECT_NE(text_of(both.get("/")), "failed");
    }
  });
  EXPECT_TRUE(eventually([&] { return text_of(both.get("/")) == "b/" && both.backends().stats()[0].ejected; }));
  a.hangs_up = false;
  EXPECT_TRUE(eventually([&] { return text_of(both.get("/")) == "a/"; }));
  EXPECT_FALSE(both.backends().stats()[0].ejected);
}

ANY_CALLER_TEST(upstreams, send_any_request_elsewhere_if_it_was_never_sent) {
  test_server a{"a"};
  test_server b{"b"};
  http::upstream both = first_then_second("http://user:secret@" + a.url().substr(7), " " + b.url() + "/v1/\n");
  EXPECT_EQ(text_of(both.get("/")), "a/Basic dXNlcjpzZWNyZXQ=");
  EXPECT_THAT(weft::metrics::prometheus_text(), Not(HasSubstr("secret")));

  http::upstream fresh = first_then_second("http://user:secret@" + a.url().substr(7), " " + b.url() + "/v1/\n");
  a.server.close();
  a.server.wait();
  EXPECT_EQ(text_of(fresh.send({.method = "POST", .url = "/pay?x=1", .body = "!"})), "b/v1/pay?x=1!");
  EXPECT_EQ(fresh.backends().stats()[0].failures, 1);
}

GOROUTINE_TEST(upstreams, repeat_only_what_is_idempotent) {
  test_server a{"a"};
  test_server b{"b"};
  a.hangs_up = true;
  http::upstream both = first_then_second(a.url(), b.url());
  EXPECT_EQ(text_of(both.send({.method = "POST", .url = "/", .body = "!"})), "failed");
  const http::response source = http::client{}.get(b.url()).value();
  EXPECT_EQ(text_of(both.send({.method = "PUT", .url = "/", .stream = &source.body()})), "failed");
  EXPECT_EQ(b.requests, 1);
  EXPECT_EQ(text_of(both.send({.method = "PUT", .url = "/", .body = "!"})), "b/!");
  EXPECT_EQ(text_of(both.send({.method = "POST", .url = "/", .headers = {{"Idempotency-Key", "7"}}})), "b/");
  EXPECT_EQ(text_of(first_then_second(a.url(), b.url(), {.max_attempts = 1}).get("/")), "failed");
}

GOROUTINE_TEST(upstreams, take_chosen_statuses_for_failures) {
  test_server a{"a"};
  test_server b{"b"};
  a.status = 503;
  EXPECT_EQ(text_of(first_then_second(a.url(), b.url()).get("/")), "a/");
  http::upstream both = first_then_second(a.url(), b.url(), {.failure_statuses = {503}});
  EXPECT_EQ(text_of(both.get("/")), "b/");
  EXPECT_EQ(text_of(both.send({.method = "POST", .url = "/"})), "a/");
  b.status = 503;
  EXPECT_EQ(both.get("/").value().status(), 503);
}

GOROUTINE_TEST(upstreams, blame_no_back_end_for_the_callers_doing) {
  test_server a{"a"};
  a.hangs = true;
  http::upstream one{{{a.url()}}};
  for (const char* target : {"", "x", "@127.0.0.1/", "/a\r\nb"})
    EXPECT_EQ(error_of(one.get(target)), http::errc::bad_url);
  EXPECT_EQ(error_of(one.send({.method = "A B", .url = "/"})), http::errc::bad_method);
  EXPECT_EQ(error_of(one.get(ended_context(), "/")), std::errc::operation_canceled);
  const weft::context request = live_context();
  peer caller{[&] { EXPECT_EQ(error_of(one.get(request, "/")), std::errc::operation_canceled); }};
  EXPECT_TRUE(eventually([&] { return a.requests == 1; }));
  request.cancel();
  caller.join();
  EXPECT_EQ(one.backends().stats()[0].failures, 0);
}

TEST_F(upstreams, refuse_impossible_settings) {
  using list = std::vector<weft::backend>;
  for (const char* base : {"127.0.0.1:80", "ftp://127.0.0.1", "http://127.0.0.1/?", "http://127.0.0.1:99999"}) {
    EXPECT_MISUSE(http::upstream{list{{base}}});
  }
  EXPECT_MISUSE(http::upstream{list{}});
  EXPECT_MISUSE(http::upstream{list{{"http://127.0.0.1"}, {"HTTP://127.0.0.1:80/"}}});
  EXPECT_MISUSE(http::upstream(list{{"http://127.0.0.1"}}, {.max_attempts = 0}));
  EXPECT_MISUSE(http::upstream(list{{"http://127.0.0.1"}}, {.failure_statuses = {5}}));
}

}  // namespace
}  // namespace weft_test
