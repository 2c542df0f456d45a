// A TCP proxy on loopback, with its clients and an echoing back end in the same process. 40 clients make N requests
// of 512 bytes, and connect anew after every 100. The proxy copies each direction in a goroutine of its own.
// A server drops a connection that fails, and its client then reports that.
#pragma once

#include <weft/io.hpp>
#include <weft/net.hpp>
#include <weft/task_group.hpp>
#include <weft/wait_group.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <concepts>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include "common/measure.hpp"

namespace bench::proxy {

constexpr int64_t clients = 40;
constexpr int64_t requests_per_connection = 100;
constexpr std::size_t request_size = 512;

using weft::net::tcp_conn;

template <class T>
T must(weft::result<T> outcome) {
  if (!outcome) throw std::system_error{outcome.error()};
  return *std::move(outcome);
}

// Runs `handle` as a goroutine for each connection. Its destructor waits for them.
class server {
 public:
  template <std::invocable<const tcp_conn&> Handler>
  explicit server(Handler handle) {
    running_.go([this, handle] {
      while (weft::result<tcp_conn> accepted = listener_.accept()) {
        running_.go([handle, conn = std::move(*accepted)] { handle(conn); });
      }
    });
  }

  ~server() {
    listener_.close();
    running_.wait();
  }

  [[nodiscard]] weft::result<tcp_conn> dial() const { return weft::net::dial(listener_.local_address()); }

 private:
  weft::net::tcp_listener listener_ = must(weft::net::listen("127.0.0.1:0"));
  weft::wait_group running_;
};

inline void forward(const tcp_conn& to, const tcp_conn& from) {
  static_cast<void>(weft::io::copy(to, from));
  static_cast<void>(to.close_write());
}

inline void relay(const tcp_conn& client, const server& back_end) {
  const weft::result<tcp_conn> upstream = back_end.dial();
  if (!upstream) return;
  weft::wait_group sending;
  sending.go([&] { forward(*upstream, client); });
  forward(client, *upstream);
  sending.wait();
}

// Makes requests `first` to `last` on one connection, and returns how many came back unchanged.
inline int64_t converse(const server& front, int64_t first, int64_t last) {
  const tcp_conn conn = must(front.dial());
  std::array<char, request_size> request{};
  std::array<char, request_size> reply{};
  int64_t echoed = 0;
  for (int64_t i = first; i < last; ++i) {
    request.fill(static_cast<char>(i));
    if (const weft::result<void> sent = conn.write(std::span{request}); !sent) throw std::system_error{sent.error()};
    for (std::span<char> rest{reply}; !rest.empty();) {
      const std::size_t count = must(conn.read(rest));
      if (count == 0) throw std::runtime_error{"the proxy hung up"};
      rest = rest.subspan(count);
    }
    if (reply == request) ++echoed;
  }
  return echoed;
}

inline double run(int64_t n) {
  const stopwatch clock;
  std::atomic<int64_t> echoed{0};
  {
    server back_end{[](const tcp_conn& conn) { forward(conn, conn); }};
    server front{[&](const tcp_conn& conn) { relay(conn, back_end); }};
    weft::task_group working;
    for (int64_t client = 0; client < clients; ++client) {
      working.go([&, first = client * (n / clients), last = (client + 1) * (n / clients)] {
        for (int64_t i = first; i < last; i += requests_per_connection) {
          echoed += converse(front, i, std::min(i + requests_per_connection, last));
        }
      });
    }
    working.wait();
  }
  const duration time = clock.elapsed();
  check(echoed.load(), n);
  return milliseconds(time);
}

}  // namespace bench::proxy
