// The policies' middleware, on a real server.
#include <weft/http.hpp>

#include "policy/fixture.hpp"

namespace weft_test {
namespace {

namespace http = weft::http;
using weft::priority;

using middleware = policy_test;

std::string whereabouts() {
  constexpr std::array names{"urgent", "normal", "batch"};
  return std::string{weft::goroutine_group()} + " " + names[std::to_underlying(weft::goroutine_priority())];
}

void tell_whereabouts(http::request& /*in*/, http::response_writer& out) {
  static_cast<void>(out.write(whereabouts()));
}

// A server, and a client that keeps its connections to it.
struct site {
  explicit site(const http::handler& respond, http::server_options options = {})
      : server(http::serve("127.0.0.1:0", respond, std::move(options)).value()) {}

  // The status, Retry-After if there is one, and the body.
  [[nodiscard]] std::string ask(const std::string& path, const http::headers& fields = {},
                                const std::string& method = "GET") const {
    const std::string url = "http://" + server.local_address().to_string() + path;
    const http::response answer = client.send({.method = method, .url = url, .headers = fields}).value();
    const std::string_view retry = answer.headers().get("Retry-After");
    return std::to_string(answer.status()) + (retry.empty() ? " " : " after " + std::string{retry} + " ") +
           answer.body().read_all().value();
  }

  http::server server;
  http::client client;
};

TEST_F(middleware, a_route_has_its_priority_until_its_response_is_sent) {
  const weft::chan<std::string> before{8};
  const weft::chan<std::string> at_sending{8};
  http::router routes;
  routes.use([=](http::request& in, http::response_writer& out, const http::handler& next) {
    before.send(whereabouts());
    next(in, out);
  });
  routes.use(http::prioritize(http::by_route({{" post  /pay/{id} ", priority::urgent}, {"/files/", priority::batch}})));
  routes.handle("/pay/{id}", tell_whereabouts).handle("/files/", tell_whereabouts);
  const site tested{routes, {.observer = [=](const http::exchange_report&) { at_sending.send(whereabouts()); }}};

  // Pipelined, so that one goroutine serves all three.
  const auto connection = weft::net::dial(tested.server.local_address().to_string()).value();
  ASSERT_TRUE(
      connection.write("POST /pay/1 HTTP/1.1\r\nHost: a\r\n\r\nGET /files/a HTTP/1.1\r\nHost: a\r\n\r\n"
                       "GET /pay/1 HTTP/1.1\r\nHost: a\r\n\r\n"));
  for (const char* const expected : {"main urgent", "main batch", "main normal"}) {
    EXPECT_EQ(before.recv(), "main normal");
    EXPECT_EQ(at_sending.recv(), expected);
  }
}

TEST_F(middleware, outside_a_router_a_route_is_a_path_or_a_prefix) {
  const auto classes = http::by_route({{"/pay", priority::urgent}, {"/api/", priority::normal}}, priority::batch);
  const site tested{http::wrap(http::prioritize(classes), tell_whereabouts)};
  EXPECT_EQ(tested.ask("/pay?now"), "200 main urgent");
  EXPECT_EQ(tested.ask("/api/users"), "200 main normal");
  EXPECT_EQ(tested.ask("/payroll"), "200 main batch");
}

TEST_F(middleware, a_refusal_is_503_with_retry_after_or_the_fallbacks_answer) {
  const weft::admission gate{{.urgent = {.limit = 2}, .on_overload = [](priority) {}}};
  const http::classifier classes = http::by_route({{"/", priority::urgent}});
  const site plain{http::wrap(http::admit(gate, {.classify = classes, .retry_after = 2500ms}), tell_whereabouts)};
  const http::handler cached = [](http::request&, http::response_writer& out) {
    static_cast<void>(out.write("cached"));
  };
  const weft::context released = live_context();
  const site slow{http::wrap(http::admit(gate, {.classify = classes, .fallback = cached}),
                             [&](http::request&, http::response_writer&) { static_cast<void>(released.wait()); })};

  weft::wait_group waiting;
  for (int sent = 0; sent < 2; ++sent) waiting.go([&] { EXPECT_EQ(slow.ask("/"), "200 "); });
  EXPECT_TRUE(eventually([&] { return gate.stats(priority::urgent).backlog == 2; }));
  EXPECT_EQ(plain.ask("/"), "503 after 3 The service is overloaded.\n");
  EXPECT_EQ(slow.ask("/"), "200 cached");
  released.cancel();
  waiting.wait();
  EXPECT_EQ(plain.ask("/"), "200 main urgent");
}

TEST_F(middleware, handlers_that_only_compute_are_seen_as_a_backlog) {
  const weft::admission gate{{.normal = {.limit = 12}, .on_overload = [](priority) {}}};
  const site tested{http::wrap(http::admit(gate), [](http::request&, http::response_writer&) { spin_for(2ms); })};
  const auto end = weft::now() + patience;
  in_parallel(48, [&](int /*index*/) {
    while (gate.stats(priority::normal).refused == 0 && weft::now() < end) static_cast<void>(tested.ask("/"));
  });
  EXPECT_GT(gate.stats(priority::normal).refused, 0U);
}

TEST_F(middleware, a_tag_picks_the_group_however_it_is_typed) {
  weft::set_max_procs(weft::max_procs() + 2);
  const weft::proc_group a{{.name = "a"}};
  const weft::proc_group b{{.name = "b"}};
  const site tested{http::wrap(http::group_by_tag({{" Risk-Level : High\n", a}, {"vip", b}}), tell_whereabouts)};
  const std::vector<std::pair<http::headers, std::string>> rows{
      {{{"X-Tag", "risk-level:high"}}, "a"},
      {{}, "main"},
      {{{"x-tag", "eu , RISK-LEVEL :\tHigh"}}, "a"},
      {{{"X-Tag", "VIP"}}, "b"},
      {{{"risk-level", "HIGH"}}, "a"},
      {{{"X-Tag", "vip"}, {"X-Tag", "risk-level:high"}}, "a"},
      {{{"X-Tag", "risk-level:higher, risk-level, vip:no, b, ,:"}}, "main"},
      {{{"Other", "vip"}}, "main"},
  };
  in_parallel(4, [&](int /*index*/) {
    for (const auto& [fields, group] : rows)
      EXPECT_EQ(tested.ask("/", fields), "200 " + group + " normal") << fields.text();
  });
}

TEST_F(middleware, impossible_settings_are_named) {
  const weft::proc_group& main = weft::proc_group::main();
  for (const char* const tag : {" ", "a:", ":b", "a,b"}) EXPECT_MISUSE(http::group_by_tag({{tag, main}}));
  EXPECT_THAT(complaint_of([&] { return http::group_by_tag({{"a:b", main}, {"A: B", main}}); }), HasSubstr("twice"));
  EXPECT_MISUSE(http::group_by_tag({}, "no name"));
  EXPECT_MISUSE(http::by_route({{"GET", priority::urgent}}));
  EXPECT_MISUSE(http::prioritize({}));
}

}  // namespace
}  // namespace weft_test
