// The debug server's address, guard, paths and status codes, and the metrics of HTTP servers.
#include <sstream>

#include <weft/debug/profile.hpp>
#include <weft/http.hpp>

#include "debug_server/fixture.hpp"

namespace weft_test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::StartsWith;
namespace debug = weft::debug;
namespace http = weft::http;

using debug_server = served_test;
using debug_server_solo = served_test;

TEST_F(debug_server, binds_to_loopback_unless_a_host_is_given) {
  for (const char* const address : {":0", "0", " :0\n", "localhost:0"}) {
    EXPECT_EQ(must(debug::serve(address)).local_address().host(), "127.0.0.1") << address;
  }
  for (const char* const address : {"", "localhost", ":port", "70000"}) EXPECT_FALSE(debug::serve(address)) << address;
  EXPECT_EQ(error_of(debug::serve(std::to_string(server->port()))), std::errc::address_in_use);
  EXPECT_EQ(get("/debug/pprof/").status, 200);

  const debug::server moved = std::move(*server);
  EXPECT_MISUSE(server->port());
}

TEST_F(debug_server, refuses_a_foreign_host) {
  const auto status_for = [&](const char* host, const char* target) {
    return ask({.url = url(target), .headers = {{"Host", host}}}).status;
  };
  for (const char* const host : {"localhost", "LocalHost:9999", "127.0.0.1", "127.8.9.1:80", "[::1]", "[::1]:6060"}) {
    EXPECT_EQ(status_for(host, "/debug/pprof/cmdline"), 200) << host;
  }
  for (const char* const host : {"example.test", "localhost.example.test:80", "127.0.0.1.example.test", "192.0.2.1"}) {
    for (const char* const target : {"/debug/pprof/cmdline", "/metrics", "/debug/weft/load.json", "/none"}) {
      EXPECT_EQ(status_for(host, target), 403) << host << target;
    }
  }
}

TEST_F(debug_server, refuses_bad_parameters) {
  for (const std::string path : {"/debug/pprof/profile", "/debug/pprof/trace", "/debug/pprof/goroutine",
                                 "/debug/pprof/waits", "/debug/weft/diagnosis", "/debug/weft/profile.json"}) {
    for (const char* const seconds : {"", "0", "-1", "abc", "1s", "nan", "inf", "1e9", "601", "99999999999999999999"}) {
      const answer refused = get(path + "?seconds=" + seconds);
      EXPECT_EQ(refused.status, 400) << path << seconds;
      EXPECT_THAT(refused.body, HasSubstr("seconds must be"));
    }
  }
  EXPECT_EQ(get("/debug/pprof/block?seconds=1&debug=1").status, 400);
  EXPECT_EQ(get("/debug/pprof/block?debug=yes").status, 400);
  EXPECT_EQ(get("/debug/pprof/unknown").status, 404);
  EXPECT_EQ(ask({.method = "POST", .url = url("/debug/pprof/goroutine")}).status, 405);
}

TEST_F(debug_server, serves_gos_paths) {
  for (const std::string name : {"goroutine", "block", "mutex", "threadcreate"}) {
    EXPECT_THAT(get("/debug/pprof/").body, HasSubstr("href=\"" + name + "?debug=1\""));
    EXPECT_THAT(get("/debug/pprof/" + name).body, StartsWith("\x1f\x8b"));
    EXPECT_THAT(get("/debug/pprof/" + name + "?seconds=0.01").body, StartsWith("\x1f\x8b"));
  }
  EXPECT_THAT(get("/debug/pprof/goroutine?debug=1").body, StartsWith("goroutine profile: total "));
  EXPECT_EQ(get("/debug/pprof").headers.get("Location"), "/debug/pprof/");
  EXPECT_EQ(get("/").headers.get("Location"), "debug/weft");
  EXPECT_EQ(get("/debug/pprof/cmdline").body + '\0', first_line("/proc/self/cmdline"));
  for (const char* const target : {"/debug/pprof/heap", "/debug/pprof/allocs?debug=1"}) {
    const answer missing = get(target);
    EXPECT_EQ(missing.status, 501);
    EXPECT_THAT(missing.body, HasSubstr("jemalloc"));
  }
}

TEST_F(debug_server, names_the_functions_at_addresses) {
  std::ostringstream address;
  address << "0x" << std::hex << reinterpret_cast<std::uintptr_t>(&known::hot_function);
  const std::string asked = "0x1+junk+" + address.str();
  const auto names_it = ContainsRegex("^num_symbols: 1\n" + address.str() + " [^\n]+\n$");
  EXPECT_THAT(get("/debug/pprof/symbol?" + asked).body, AllOf(names_it, HasSubstr("hot_function")));
  EXPECT_THAT(ask({.method = "POST", .url = url("/debug/pprof/symbol"), .body = asked}).body, names_it);
  const std::string too_many((1 << 20) + 1, '+');
  EXPECT_EQ(ask({.method = "POST", .url = url("/debug/pprof/symbol"), .body = too_many}).status, 413);
}

TEST_F(debug_server, shows_goroutines_and_keeps_their_names_as_text) {
  repeat(hostile_name, [&] { known::leaky_wait(release); });
  ASSERT_TRUE(eventually([&] { return get("/debug/pprof/goroutine?debug=2").body.contains("known::leaky_wait"); }));
  EXPECT_THAT(get("/debug/pprof/goroutine?debug=2").body, HasSubstr("group \"weft debug\""));

  const std::string listed = get("/debug/weft/goroutines.json").body;
  EXPECT_THAT(listed, AllOf(StartsWith("{\"total\":1,"), HasSubstr("leaky_wait"), Not(HasSubstr("<")),
                            HasSubstr("\\u0026amp;\\u005c\\u000a\xef\xbf\xbd\"")));
  EXPECT_THAT(get("/debug/pprof/waits?seconds=0.01").body, HasSubstr("onerror"));
  EXPECT_THAT(get("/debug/weft/load.json").body, Not(HasSubstr("weft debug")));
}

TEST_F(debug_server, serves_timelines) {
  repeat("ticking", [] { weft::sleep_for(1ms); });
  EXPECT_TRUE(eventually([&] { return get("/debug/pprof/trace?seconds=0.02").body.contains("ticking"); }));
  EXPECT_THAT(get("/debug/pprof/flight").body, HasSubstr("server_options::recorder"));

  server = must(debug::serve("0", {.recorder = std::make_shared<debug::flight_recorder>()}));
  weft::run({.name = "long gone"}, [] {});
  EXPECT_THAT(get("/debug/pprof/flight").body, HasSubstr("long gone"));
}

TEST_F(debug_server, a_client_that_leaves_ends_its_profile) {
  const auto is_profiling = [] {
    return std::ranges::any_of(debug::goroutines(), [](const debug::goroutine_info& each) {
      return each.state == "sleep" && each.labels == std::vector<debug::label>{{"weft_debug", "/debug/pprof/{name}"}};
    });
  };
  const weft::net::tcp_conn client = must(weft::net::dial(server->local_address()));
  must(client.write("GET /debug/pprof/profile?seconds=500 HTTP/1.1\r\nHost: localhost\r\n\r\n"));
  ASSERT_TRUE(eventually(is_profiling));
  const answer second = get("/debug/pprof/profile?seconds=1");
  EXPECT_EQ(second.status, 500);
  EXPECT_THAT(second.body, HasSubstr("already"));

  client.close();
  EXPECT_TRUE(eventually([&] { return get("/debug/pprof/profile?seconds=0.01").status == 200; }));
}

TEST_F(debug_server, takes_no_processor_from_the_program) {
  EXPECT_EQ(weft::proc_group::main().load().procs, weft::max_procs());
}

// Neither the requests nor the test may need a thread of the main group, so this one uses a plain socket.
TEST_F(debug_server_solo, answers_when_no_goroutine_of_the_program_can_run) {
  const auto request = [&](const std::string& target) {
    const weft::net::address address = server->local_address();
    const int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const auto closer = on_destruction([=] { close(client); });
    const std::string head = "GET " + target + " HTTP/1.0\r\n\r\n";
    EXPECT_EQ(connect(client, address.native(), address.native_size()), 0);
    EXPECT_EQ(write(client, head.data(), head.size()), std::ssize(head));
    std::string response;
    std::array<char, 4096> piece;
    for (ssize_t count = 0; (count = read(client, piece.data(), piece.size())) > 0;) {
      response.append(piece.data(), static_cast<std::size_t>(count));
    }
    return response;
  };
  const int limit = weft::set_max_threads(static_cast<int>(debug::stats().threads));
  const auto restore = on_destruction([=] { weft::set_max_threads(limit); });
  for (int count = 0; count != 100; ++count) repeat("stuck", [] { std::this_thread::sleep_for(20ms); });

  EXPECT_THAT(request("/metrics"), HasSubstr("weft_goroutines{"));
  EXPECT_THAT(request("/debug/pprof/goroutine?debug=2"), HasSubstr("[runnable]: stuck"));
  EXPECT_TRUE(eventually([&] { return request("/debug/weft/diagnosis?seconds=0.3").contains("set_max_threads"); }));
}

TEST_F(debug_server_solo, a_static_one_does_not_hang_exit) { EXPECT_TRUE(clean(run_program({WEFT_STATIC_SERVER}))); }

TEST_F(debug_server, its_routes_can_be_mounted_and_every_server_is_counted) {
  http::router routes;
  routes.handle("GET /users/{id}", [](http::request& in, http::response_writer& out) {
    if (in.param("id") == "slow") weft::sleep_for(30ms);
    static_cast<void>(out.send_text(in.param("id") == "nobody" ? 404 : 200, ""));
  });
  debug::mount(routes);
  EXPECT_MISUSE(debug::mount(routes));
  const http::server own = must(http::serve("127.0.0.1:0", routes, {.name = "shop"}));
  for (const char* const target : {"/users/1", "/users/slow", "/users/nobody", "/secret/1", "/secret/2"}) {
    ask({.url = url_of(own.port(), target)});
  }

  const std::string found = R"({code="200",route="/users/{id}",server="shop")";
  EXPECT_THAT(ask({.url = url_of(own.port(), "/metrics"), .headers = {{"Host", "shop.test"}}}).body,
              AllOf(HasSubstr("weft_http_requests_total" + found + "} 2\n"),
                    HasSubstr(R"(weft_http_requests_total{code="404",route="/users/{id}",server="shop"} 1)"),
                    HasSubstr(R"(weft_http_requests_total{code="404",server="shop"} 2)"),
                    HasSubstr("weft_http_request_duration_seconds_count" + found + "} 2\n"),
                    HasSubstr("_seconds_bucket" + found + ",le=\"0.025\"} "),
                    Not(HasSubstr("_seconds_bucket" + found + ",le=\"0.025\"} 2")), Not(HasSubstr("secret"))));
}

}  // namespace
}  // namespace weft_test
