// Usage: gateway-load BASE_URL
// The demo's load: clients that each send one request after another, and a line of figures for each second.
// It stops on SIGINT or SIGTERM, and fails if any request has.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <weft/http/client.hpp>
#include <weft/weft.hpp>

namespace {

namespace http = weft::http;
using namespace std::chrono_literals;
using milliseconds = std::chrono::duration<double, std::milli>;

constexpr int clients = 32;

struct tally {
  std::vector<milliseconds> latencies;
  std::map<std::string, int> answers;  // by what ask() returned
};

// Returns who answered: a back end's name, "cache" or "failed".
std::string ask(const http::client& client, const std::string& base, int number) {
  http::client_request request{.url = base + (number % 4 == 0 ? "/catalog/" : "/cart/") + std::to_string(number % 100)};
  if (number % 50 == 1) request.headers.add("Risk-Level", "high");
  const auto response = client.send(weft::with_timeout({}, 5s), std::move(request));
  if (!response || response->status() != 200) return "failed";
  const std::string name = response->body().read_all().value_or("failed");
  return response->headers().get("Cache-Status").ends_with("hit") && name != "failed" ? "cache" : name;
}

void print(int second, tally seen, milliseconds length) {
  std::ranges::sort(seen.latencies);
  const auto percentile = [&](std::size_t which) {
    return seen.latencies.empty() ? 0 : seen.latencies[seen.latencies.size() * which / 100].count();
  };
  std::printf("%6d %11.0f %7.2f %7.2f %7d %7d %7d %7d\n", second,
              static_cast<double>(seen.latencies.size()) * (1s / length), percentile(50), percentile(99),
              seen.answers["a"], seen.answers["b"], seen.answers["cache"], seen.answers["failed"]);
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: gateway-load BASE_URL\n", stderr);
    return 2;
  }
  const std::string base = argv[1];
  const weft::signal_context stop;
  const http::client client;
  weft::mutex lock;  // guards the next two
  tally current;
  bool has_failed = false;

  weft::wait_group running;
  for (int first = 0; first < clients; ++first) {
    running.go([&, first] {
      for (int number = first; !stop.context().err(); number = (number + 1) % 100) {
        const weft::time_point start = weft::now();
        const std::string who = ask(client, base, number);
        const std::lock_guard guard{lock};
        current.latencies.emplace_back(weft::now() - start);
        ++current.answers[who];
        has_failed |= who == "failed";
      }
    });
  }

  std::puts("second  requests/s  p50 ms  p99 ms  from a  from b  cached  failed");
  weft::time_point since = weft::now();
  for (int second = 1; weft::sleep_until(stop.context(), since + 1s); ++second) {
    std::unique_lock guard{lock};
    tally seen = std::exchange(current, {});
    guard.unlock();
    const weft::time_point now = weft::now();
    print(second, std::move(seen), now - std::exchange(since, now));
  }
  running.wait();
  return has_failed ? 1 : 0;
}
