// Talking to an HTTP server over a pair of sockets that no other process can reach.
#pragma once

#include <sys/socket.h>

#include <array>
#include <chrono>
#include <span>
#include <string>
#include <tuple>

#include <weft/http/server.hpp>
#include <weft/timer.hpp>

#include "fuzz/fuzz.hpp"

namespace weft_test {

// Sends the pieces one by one and then the end of the stream. Returns all that the server wrote, once it has ended.
inline std::string exchange(const weft::http::handler& serve, const weft::http::server_options& options,
                            std::span<const std::string_view> pieces) {
  using namespace std::chrono_literals;
  const weft::context patience = weft::with_timeout({}, 20s);
  std::array<int, 2> ends{};
  ensure(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "a pair of sockets");
  weft::http::server server{serve, options};
  server.serve_connection(weft::net::unix_conn::adopt(ends[0]).value());
  const weft::net::unix_conn client = weft::net::unix_conn::adopt(ends[1]).value();
  for (const std::string_view& piece : pieces) {
    if (&piece != pieces.data()) weft::sleep_for(10us);
    if (!client.write(patience, piece)) break;  // the server has refused what came before
  }
  std::ignore = client.close_write();
  std::string answer;
  std::array<char, 4096> buffer;
  while (const std::size_t count = client.read(patience, buffer).value_or(0)) answer.append(buffer.data(), count);
  ensure(!patience.err(), "the server closes a connection whose client has finished");
  return answer;
}

}  // namespace weft_test
