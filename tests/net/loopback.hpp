// What the socket tests share: connected pairs on loopback, and reads that return text.
#pragma once

#include <sys/resource.h>

#include <array>
#include <string>

#include "support/harness.hpp"
#include "support/must.hpp"
#include "support/text.hpp"

namespace weft_test {

namespace net = weft::net;

struct tcp_pair {
  explicit tcp_pair(std::string_view local = "127.0.0.1:0") {
    const net::tcp_listener listener = must(net::listen(local));
    client = must(net::dial(listener.local_address()));
    server = must(listener.accept());
  }

  net::tcp_conn client;
  net::tcp_conn server;
};

// What one read gives.
template <std::derived_from<net::basic_socket> Socket>
std::string read_some(const Socket& socket) {
  std::array<char, 4096> buffer;
  return {buffer.data(), must(socket.read(buffer))};
}

inline std::string read_to_end(const net::stream_conn& conn) {
  std::string all;
  for (std::string piece; !(piece = read_some(conn)).empty();) all += piece;
  return all;
}

inline std::error_code read_error(const net::stream_conn& conn, const weft::context& ctx = {}) {
  std::array<char, 16> buffer;
  return error_of(conn.read(ctx, buffer));
}

// Makes a write of a megabyte wait for its reader.
inline void shrink_buffers(const tcp_pair& pair) {
  must(pair.client.set_option(SOL_SOCKET, SO_SNDBUF, 64 * 1024));
  must(pair.server.set_option(SOL_SOCKET, SO_RCVBUF, 128 * 1024));
}

// Until the result is destroyed.
inline auto limit_descriptors(rlim_t count) {
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit changed{.rlim_cur = std::min(count, before.rlim_max), .rlim_max = before.rlim_max};
  EXPECT_EQ(setrlimit(RLIMIT_NOFILE, &changed), 0);
  return on_destruction([before] { setrlimit(RLIMIT_NOFILE, &before); });
}

inline constexpr std::size_t megabyte = std::size_t{1} << 20U;

}  // namespace weft_test
