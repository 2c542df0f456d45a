// The yardstick on weft's public API: the adapter for the common workloads, and those that Boost.Fiber cannot do.
#include <weft/weft.hpp>

#include <array>
#include <chrono>
#include <concepts>
#include <optional>
#include <stdexcept>
#include <utility>

#include "common/command_line.hpp"
#include "common/workloads.hpp"
#include "diag/tool.hpp"
#include "http/hello_server.hpp"
#include "weft/load.hpp"
#include "weft/must.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using int_chan = weft::chan<int64_t>;

struct weft_runtime {
  using unbuffered_chan = int_chan;
  using buffered_chan = int_chan;
  using wait_group = weft::wait_group;
  using mutex = weft::mutex;

  static void go(std::invocable auto body) { weft::go(std::move(body)); }
  static void go_brief(std::invocable auto body) { weft::go(std::move(body)); }
  static void yield() { weft::yield(); }
  static void sleep_for(duration length) { weft::sleep_for(length); }
};

double select4(int64_t n) {
  const std::array inputs{int_chan{buffer_size}, int_chan{buffer_size}, int_chan{buffer_size}, int_chan{buffer_size}};
  const int64_t share = n / std::ssize(inputs);
  const stopwatch clock;
  for (int64_t first = 0; const int_chan& input : inputs) {
    weft::go(producer(input, first, share));
    first += share;
  }
  int64_t sum = 0;
  const auto add = [&sum](std::optional<int64_t> value) { sum += *value; };
  for (int64_t i = 0; i < n; ++i) {
    weft::select(weft::on_recv(inputs[0], add), weft::on_recv(inputs[1], add), weft::on_recv(inputs[2], add),
                 weft::on_recv(inputs[3], add));
  }
  const duration time = clock.elapsed();
  check(sum, sum_below(n));
  return ns_per_op(time, n);
}

double timeout(int64_t n) {
  const int_chan values{1};
  const stopwatch clock;
  weft::go(producer(values, 0, n));
  int64_t sum = 0;
  for (int64_t i = 0; i < n; ++i) {
    weft::select(weft::on_recv(values, [&sum](std::optional<int64_t> value) { sum += *value; }),
                 weft::on_timeout(1min, [] { throw std::runtime_error{"the timeout fired"}; }));
  }
  const duration time = clock.elapsed();
  check(sum, sum_below(n));
  return ns_per_op(time, n);
}

double context(int64_t n) {
  const weft::context parent = weft::with_cancel(weft::context::background());
  const std::error_code cancellation = std::make_error_code(std::errc::operation_canceled);
  int64_t canceled = 0;
  const stopwatch clock;
  for (int64_t i = 0; i < n; ++i) {
    const weft::context child = weft::with_timeout(parent, 1min);
    child.cancel();
    if (child.err() == cancellation) ++canceled;
  }
  const duration time = clock.elapsed();
  check(canceled, n);
  return ns_per_op(time, n);
}

double hog_late(int64_t n) {
  background_load hogs{spin};
  std::vector<duration> late = tick_lateness(n);
  hogs.finish();
  return p99_microseconds(std::move(late));
}

workload_set all_workloads() {
  workload_set workloads = common_workloads<weft_runtime>();
  workloads.insert({
      {"lockedpingpong", pingpong<weft_runtime, weft::os_thread_lock>},
      {"select4", select4},
      {"timeout", timeout},
      {"context", context},
      {"hoglate", hog_late},
  });
  return workloads;
}

void echo(const weft::net::tcp_conn& conn) {
  std::array<char, echo_buffer_size> buffer;
  for (;;) {
    const weft::result<std::size_t> count = conn.read(buffer);
    if (!count || *count == 0 || !conn.write(std::string_view{buffer.data(), *count})) return;
  }
}

void serve_echo(std::uint16_t port) {
  weft::run([=] {
    const auto listener = must(weft::net::listen("127.0.0.1:" + std::to_string(port)));
    announce_server("echo-server", listener.port());
    for (;;) {
      weft::go([conn = must(listener.accept())] { echo(conn); });
    }
  });
}

double launch(workload body, int64_t n) {
  return weft::run([=] { return body(n); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::server_set servers{{"echo-server", bench::serve_echo}};
#ifdef WEFT_BENCH_HTTP
  servers.emplace("http-server", bench::serve_hello);
  std::shared_ptr<void> tool;
  if (const int status = bench::exit_status("yardstick", bench::yardstick_usage, [&] { tool = bench::start_tool(); }))
    return status;
#endif
  return bench::run_command({argv, argv + argc}, bench::all_workloads(), bench::launch, servers);
}
