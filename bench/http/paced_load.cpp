// Usage: paced-load PORT CONNECTIONS REQUESTS_PER_SECOND MILLISECONDS
// Starts requests to `http-server` on 127.0.0.1 at even intervals, each on the connection that has been free longest.
// A request is timed from when it was due, even if no connection was free then. It never sleeps, so it needs a core.
#include <algorithm>
#include <array>
#include <deque>
#include <string>
#include <vector>

#include "common/measure.hpp"
#include "http/hello_server.hpp"
#include "net/load_client.hpp"
#include "net/sockets.hpp"

namespace bench {
namespace {

class paced_load {
 public:
  paced_load(std::uint16_t port, int64_t count) : connections_(static_cast<std::size_t>(count)) {
    for (connection& each : connections_) {
      each.descriptor = connect_to(port);
      watch(epoll_, each.descriptor, EPOLLIN, &each);
      free_.push_back(&each);
    }
  }

  std::vector<duration> run(int64_t requests, duration interval) {
    std::vector<duration> times;
    times.reserve(static_cast<std::size_t>(requests));
    const stopwatch clock;
    std::array<epoll_event, 64> events;
    for (int64_t started = 0; std::ssize(times) != requests;) {
      const duration now = clock.elapsed();
      if (now > (requests * interval) + std::chrono::seconds{30}) throw std::runtime_error{"the server is far behind"};
      if (started != requests && !free_.empty() && started * interval <= now) begin(started++ * interval);
      const int count = checked(epoll_wait(epoll_, events.data(), events.size(), 0), "epoll_wait");
      for (const epoll_event& event : std::span{events}.first(static_cast<std::size_t>(count))) {
        connection& ready = *static_cast<connection*>(event.data.ptr);
        if (receive_more(ready)) times.push_back(clock.elapsed() - ready.due);
      }
    }
    return times;
  }

 private:
  struct connection {
    int descriptor = -1;
    duration due{};
    std::string response{};
  };

  void begin(duration due) {
    constexpr std::string_view request = "GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n";
    connection& next = *free_.front();
    free_.pop_front();
    next.due = due;
    next.response.clear();
    checked(send(next.descriptor, request.data(), request.size(), MSG_NOSIGNAL), "send");
  }

  // True if that completed the response.
  bool receive_more(connection& each) {
    std::array<char, 1024> buffer;
    const ssize_t count = checked(recv(each.descriptor, buffer.data(), buffer.size(), 0), "recv");
    if (count == 0) throw std::runtime_error{"the server closed a connection"};
    each.response.append(buffer.data(), static_cast<std::size_t>(count));
    if (!each.response.ends_with(greeting)) return false;
    if (!each.response.starts_with("HTTP/1.1 200 ")) throw std::runtime_error{"the status is not 200"};
    free_.push_back(&each);
    return true;
  }

  const int epoll_ = checked(epoll_create1(0), "epoll_create1");
  std::vector<connection> connections_;
  std::deque<connection*> free_;
};

void measure(std::span<char*> arguments) {
  if (arguments.size() != 5) throw std::invalid_argument{"wrong number of arguments"};
  const int64_t rate = parse_size(arguments[3], 1);
  const int64_t requests = std::max<int64_t>(1, rate * parse_size(arguments[4], 1) / 1000);
  const duration interval = duration{std::chrono::seconds{1}} / rate;
  paced_load load{parse_port(arguments[1]), parse_size(arguments[2], 1)};
  load.run(requests / 10, interval);
  std::vector<duration> times = load.run(requests, interval);
  print_percentiles(std::move(times));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::exit_status("paced-load", "PORT CONNECTIONS RATE MS", [=] { bench::measure({argv, argv + argc}); });
}
