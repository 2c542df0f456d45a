// Fetches one URL from several goroutines for a while, and prints the rate. go/httpclient is its twin.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <stdexcept>
#include <string>

#include <weft/http/client.hpp>
#include <weft/weft.hpp>

#include "common/command_line.hpp"

namespace {

template <class T>
T must(weft::result<T> outcome) {
  if (!outcome) throw std::system_error{outcome.error()};
  return std::move(*outcome);
}

std::int64_t fetch_until(const weft::http::client& client, const std::string& url, weft::time_point end) {
  std::string buffer(32 << 10, '\0');
  std::int64_t count = 0;
  for (; weft::now() < end; ++count) {
    weft::http::response response = must(client.get(url));
    if (response.status() != 200) throw std::runtime_error{"status " + std::to_string(response.status())};
    while (must(response.body().read(buffer)) != 0) {
    }
  }
  return count;
}

void measure(const std::string& url, std::int64_t connections, std::chrono::seconds length, const char* roots) {
  weft::http::client_options options{
      .max_connections_per_host = connections, .max_idle_per_host = connections, .max_idle = connections};
  if (roots != nullptr) options.tls = {{.roots = must(weft::tls::authorities::from_file(roots))}};
  const weft::http::client client{options};

  std::atomic<std::int64_t> total = 0;
  const std::clock_t cpu_start = std::clock();
  const weft::time_point start = weft::now();
  weft::task_group group;
  for (std::int64_t i = 0; i != connections; ++i) group.go([&] { total += fetch_until(client, url, start + length); });
  group.wait();
  const auto requests = static_cast<double>(total);
  std::printf("client/rate %.0f req/s\n", requests / std::chrono::duration<double>{weft::now() - start}.count());
  std::printf("client/per_cpu %.0f req/cpu-s\n",
              requests * CLOCKS_PER_SEC / static_cast<double>(std::clock() - cpu_start));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) {
    std::fputs("usage: http-client URL CONNECTIONS SECONDS [CA_FILE]\n", stderr);
    return 2;
  }
  try {
    weft::run([argv] {
      measure(argv[1], bench::parse_size(argv[2], 1), std::chrono::seconds{bench::parse_size(argv[3], 1)}, argv[4]);
    });
  } catch (const std::exception& error) {
    std::fprintf(stderr, "http-client: %s\n", error.what());
    return 1;
  }
}
