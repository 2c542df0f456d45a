// Three HTTP servers, weighted 5:3:2, under 1,000 requests a second; then the heaviest one's process is killed.
// Without ejection and failover, then with. The servers are this program again, with the argument "serve".
#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include <weft/http/server.hpp>
#include <weft/http/upstream.hpp>
#include <weft/process.hpp>

#include "open_loop.hpp"
#include "report.hpp"

namespace {

using namespace std::chrono_literals;
namespace http = weft::http;

constexpr std::array weights{5, 3, 2};

// Prints its port, and serves until its standard input ends.
int serve() {
  const auto say_ok = [](http::request&, http::response_writer& out) { return out.send_text(200, "ok"); };
  const http::server server = http::serve("127.0.0.1:0", say_ok).value();
  std::printf("%u", server.port());
  std::fflush(stdout);
  std::getchar();
  return 0;
}

std::string url_of(const weft::process& server) {
  std::array<char, 8> port{};
  return "http://127.0.0.1:" + std::string{port.data(), server.out().read(port).value()};
}

struct outcome {
  double share_error = 0;  // the worst, in percent of the share that the weight asks for
  double leave_ms = 0;     // from the kill to the last request that was sent there
  double failures = 0;
};

outcome measure(const http::upstream_options& options) {
  std::vector<weft::process> servers;
  std::vector<weft::backend> backends;
  for (const int weight : weights) {
    servers.push_back(
        weft::process::start({"/proc/self/exe", "serve"}, {.in = weft::stdio::pipe, .out = weft::stdio::pipe}).value());
    backends.push_back({url_of(servers.back()), weight});
  }
  http::upstream service{backends, options};
  const auto request = [&] {
    const weft::result<http::response> answer = service.get("/");
    return answer && answer->body().read_all();
  };

  outcome seen;
  const auto total = static_cast<double>(scenario::open_loop{{{1000, 1s}}, request}.finish().samples.size());
  for (const weft::backend_stats& each : service.backends().stats()) {
    const double wanted = total * static_cast<double>(each.weight) / 10;
    seen.share_error = std::max(seen.share_error, 100 * std::abs((static_cast<double>(each.attempts) / wanted) - 1));
  }

  // The watch ends before the first probe, which is due after a second.
  scenario::open_loop load{{{1000, 1s}}, request, 2};
  weft::sleep_for(200ms);
  const weft::time_point killed = weft::now();
  servers.front().kill().value();
  for (std::uint64_t known = 0; weft::now() < killed + 700ms; weft::sleep_for(200us)) {
    const weft::backend_stats dead = service.backends().stats().front();
    const std::uint64_t events = dead.attempts + dead.failures;
    if (std::exchange(known, events) != events) seen.leave_ms = scenario::milliseconds(weft::now() - killed);
  }
  seen.failures = static_cast<double>(load.finish().failures());
  return seen;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view{argv[1]} == "serve") return serve();
  const outcome off = measure({.balancing = {.max_failures = 0}, .max_attempts = 1});
  const outcome on = measure({});
  scenario::report(
      {"error in the back ends' shares", "%", off.share_error, on.share_error, "within 1%", on.share_error <= 1});
  scenario::report(
      {"traffic to a killed back end lasts", "ms", off.leave_ms, on.leave_ms, "under 40 ms", on.leave_ms < 40});
  scenario::report({"failed", "requests", off.failures, on.failures, "0", on.failures == 0});
}
