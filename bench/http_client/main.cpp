// Fetches one URL from several goroutines for a while, and prints the rate. go/http-client is its twin.
#include <atomic>
#include <chrono>
#include <stdexcept>
#include <string>

#include <weft/http/client.hpp>
#include <weft/weft.hpp>

#include "common/command_line.hpp"
#include "common/measure.hpp"
#include "weft/must.hpp"

namespace {

using bench::must;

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
  const bench::duration cpu_start = bench::cpu_time();
  const weft::time_point start = weft::now();
  weft::task_group group;
  for (std::int64_t i = 0; i != connections; ++i) group.go([&] { total += fetch_until(client, url, start + length); });
  group.wait();
  bench::print_result("client/rate", bench::per_second(total, weft::now() - start), "req/s");
  bench::print_result("client/per_cpu", bench::per_second(total, bench::cpu_time() - cpu_start), "req/cpu-s");
}

}  // namespace

int main(int argc, char** argv) {
  return bench::exit_status("http-client", "URL CONNECTIONS SECONDS [CA_FILE]", [=] {
    if (argc != 4 && argc != 5) throw std::invalid_argument{"wrong number of arguments"};
    weft::run([argv] {
      measure(argv[1], bench::parse_size(argv[2], 1), std::chrono::seconds{bench::parse_size(argv[3], 1)}, argv[4]);
    });
  });
}
