// Usage: echo-load PORT SERVER_PID CONNECTIONS BYTES MILLISECONDS
// Keeps one message in flight on each connection to an echo server on 127.0.0.1, and checks every byte that returns.
// After a warm-up it measures whole messages only: each phase starts and ends with none in flight.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <vector>

#include "common/measure.hpp"
#include "net/load_client.hpp"
#include "net/sockets.hpp"

namespace bench {
namespace {

duration total_time_of(pid_t process) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(process, &clock) != 0) throw std::runtime_error{"there is no such server process"};
  checked(clock_gettime(clock, &used), "clock_gettime");
  return std::chrono::seconds{used.tv_sec} + duration{used.tv_nsec};
}

// The kernel samples this at its ticks, so it is far coarser than the total.
duration user_time_of(pid_t process) {
  std::ifstream stat{"/proc/" + std::to_string(process) + "/stat"};
  std::string field;
  std::getline(stat, field, ')');
  for (int number = 3; number <= 14; ++number) stat >> field;
  return duration{std::chrono::seconds{std::stoll(field)}} / sysconf(_SC_CLK_TCK);
}

class load {
 public:
  load(std::uint16_t port, std::size_t count, std::size_t bytes)
      : message_(bytes), scratch_(bytes), connections_(count) {
    for (std::size_t i = 0; i < bytes; ++i) message_[i] = static_cast<char>(i % 251);
    for (connection& each : connections_) {
      each.descriptor = connect_to(port);
      watch(epoll_, each.descriptor, EPOLLIN | EPOLLOUT | EPOLLET, &each);
    }
  }

  // Starts messages for `length`, and returns the round-trip time of each.
  std::vector<duration> run(duration length) {
    std::vector<duration> times;
    const stopwatch clock;
    for (connection& each : connections_) begin(each, clock.elapsed());
    std::array<epoll_event, 256> events;
    for (std::size_t active = connections_.size(); active != 0;) {
      const int count = checked(epoll_wait(epoll_, events.data(), events.size(), 10'000), "epoll_wait");
      if (count == 0) throw std::runtime_error{"the server has stopped answering"};
      for (const epoll_event& event : std::span{events}.first(static_cast<std::size_t>(count))) {
        connection& ready = *static_cast<connection*>(event.data.ptr);
        send_more(ready);
        if ((event.events & EPOLLIN) == 0 || !receive_more(ready)) continue;
        const duration now = clock.elapsed();
        times.push_back(now - ready.started);
        if (now < length) {
          begin(ready, now);
        } else {
          --active;
        }
      }
    }
    return times;
  }

 private:
  struct connection {
    int descriptor = -1;
    std::size_t sent = 0;
    std::size_t received = 0;
    duration started{};
  };

  static std::size_t transferred(ssize_t outcome, const char* call) {
    return outcome < 0 && errno == EAGAIN ? 0 : static_cast<std::size_t>(checked(outcome, call));
  }

  void begin(connection& each, duration now) {
    each = {.descriptor = each.descriptor, .started = now};
    send_more(each);
  }

  void send_more(connection& each) {
    if (each.sent == message_.size()) return;
    const std::span rest = std::span{message_}.subspan(each.sent);
    each.sent += transferred(send(each.descriptor, rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL), "send");
  }

  // True if that completed the message.
  bool receive_more(connection& each) {
    const ssize_t outcome = recv(each.descriptor, scratch_.data(), scratch_.size(), MSG_DONTWAIT);
    if (outcome == 0) throw std::runtime_error{"the server closed a connection"};
    const std::size_t count = transferred(outcome, "recv");
    if (count == 0) return false;
    if (count > each.sent - each.received || std::memcmp(scratch_.data(), &message_[each.received], count) != 0) {
      throw std::runtime_error{"the echo differs from the message"};
    }
    each.received += count;
    return each.received == message_.size();
  }

  const int epoll_ = checked(epoll_create1(0), "epoll_create1");
  std::vector<char> message_;
  std::vector<char> scratch_;
  std::vector<connection> connections_;
};

void measure(std::span<char*> arguments) {
  if (arguments.size() != 6) throw std::invalid_argument{"wrong number of arguments"};
  const auto number = [&](std::size_t index) { return static_cast<std::size_t>(parse_size(arguments[index], 1)); };
  const auto server = static_cast<pid_t>(number(2));
  const duration length = std::chrono::milliseconds{number(5)};
  load clients{parse_port(arguments[1]), number(3), number(4)};
  clients.run(length / 10);

  const duration total_before = total_time_of(server);
  const duration user_before = user_time_of(server);
  const stopwatch clock;
  std::vector<duration> times = clients.run(length);
  print_result("rate", per_second(std::ssize(times), clock.elapsed()), "1/s");
  print_result("cpu", ns_per_op(total_time_of(server) - total_before, std::ssize(times)), "ns");
  print_result("user", ns_per_op(user_time_of(server) - user_before, std::ssize(times)), "ns");
  print_percentiles(std::move(times));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::exit_status("echo-load", "PORT SERVER_PID CONNECTIONS BYTES MS",
                            [=] { bench::measure({argv, argv + argc}); });
}
