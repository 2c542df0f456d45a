// A tagged route in its own group beside a noisy route, over HTTP. Usage: scenario-group [GO_PROGRAM]
// The server is a child process. /check computes for 100 us, 300 times a second. /report computes for 5 ms, and comes
// in bursts that need three processors of the two that there are.
#include <cstdio>

#include <weft/http.hpp>
#include <weft/io.hpp>
#include <weft/process.hpp>

#include "open_loop.hpp"
#include "report.hpp"
#include "work.hpp"

namespace {

namespace http = weft::http;
using namespace std::chrono_literals;

constexpr int bursts = 5;
constexpr scenario::phase lull{0, 400ms};
constexpr scenario::phase burst{600, 150ms};
constexpr const char* tag = "risk-level:high";

// Prints its port, and serves until its standard input ends.
void serve(bool is_dedicated) {
  weft::set_max_procs(scenario::service_procs);
  scenario::compute({});
  const auto computing = [](scenario::duration length) {
    return [length](http::request&, http::response_writer& out) {
      scenario::compute(length);
      static_cast<void>(out.write("ok"));
    };
  };
  http::router routes;
  routes.handle("GET /check", computing(100us)).handle("GET /report", computing(5ms));
  std::optional<weft::proc_group> risk;
  if (is_dedicated) routes.use(http::group_by_tag({{tag, risk.emplace(weft::proc_group_options{.name = "risk"})}}));

  const http::server server = http::serve("127.0.0.1:0", routes).value();
  std::printf("%d\n", server.port());
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
}

struct figures {
  double tagged_p99_ms = scenario::not_measured;
  double noisy_p99_ms = scenario::not_measured;
};

figures measure(const std::string& program, const char* mode) {
  const weft::process server =
      weft::process::start({program, "serve", mode}, {.in = weft::stdio::pipe, .out = weft::stdio::pipe}).value();
  weft::io::buffered_reader lines{server.out()};
  const std::string site = "http://127.0.0.1:" + std::string{lines.read_line().value().value()};
  // Each route has clients of its own, which keep their connections.
  const auto caller = [&](const char* path, const http::headers& fields) {
    return [client = http::client{}, request = http::client_request{.url = site + path, .headers = fields}] {
      const weft::result<http::response> answer = client.send(request);
      return answer && answer->status() == 200 && answer->body().read_all() == "ok";
    };
  };

  std::vector<scenario::phase> noise;
  for (int made = 0; made < bursts; ++made) noise.insert(noise.end(), {lull, burst});
  scenario::open_loop noisy{noise, caller("/report", {}), 2};
  scenario::open_loop tagged{{{300, bursts * (lull.length + burst.length)}}, caller("/check", {{"X-Tag", tag}})};
  const scenario::results checks = tagged.finish();
  const scenario::results reports = noisy.finish();
  if (checks.failures() + reports.failures() != 0) throw std::runtime_error{"a request failed"};
  return {checks.latency_ms(0.99), reports.latency_ms(0.99)};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 3 && std::string_view{argv[1]} == "serve") {
    serve(std::string_view{argv[2]} == "on");
    return 0;
  }
  const figures off = measure("/proc/self/exe", "off");
  const figures on = measure("/proc/self/exe", "on");
  const figures go = argc > 1 ? measure(argv[1], "off") : figures{};
  const figures go_locked = argc > 1 ? measure(argv[1], "on") : figures{};
  scenario::report({"tagged p99", "ms", off.tagged_p99_ms, on.tagged_p99_ms, "down by at least 80%",
                    on.tagged_p99_ms <= 0.2 * off.tagged_p99_ms, go.tagged_p99_ms});
  scenario::report({.what = "tagged p99 with a locked worker", .unit = "ms", .go = go_locked.tagged_p99_ms});
  scenario::report(
      {.what = "noisy p99", .unit = "ms", .off = off.noisy_p99_ms, .on = on.noisy_p99_ms, .go = go.noisy_p99_ms});
}
