// What the TLS tests share: two ends of a connection on loopback, and reads that return text.
#pragma once

#include <weft/tls.hpp>

#include "net/loopback.hpp"
#include "support/certificates.hpp"

namespace weft_test {

namespace tls = weft::tls;

// The handshake has not begun.
struct secure_pair {
  explicit secure_pair(const tls::server_config& serving = localhost_server_config(),
                       const tls::client_config& dialling = trusting_client_config(),
                       std::string_view host = "localhost") {
    tcp_pair sockets;
    shrink_buffers(sockets);
    client = tls::conn::client(std::move(sockets.client), host, dialling);
    server = tls::conn::server(std::move(sockets.server), serving);
  }

  // Runs both sides of it, and returns the client's error.
  std::error_code shake() {
    const peer serving{[this] { server_error = error_of(server.handshake()); }};
    const std::error_code error = error_of(client.handshake());
    if (error) client.close();
    return error;
  }

  tls::conn client;
  tls::conn server;
  std::error_code server_error;
};

struct shaken_pair : secure_pair {
  explicit shaken_pair(const tls::client_config& dialling = trusting_client_config())
      : secure_pair{localhost_server_config(), dialling} {
    if (const std::error_code error = shake()) throw std::system_error{error};
  }
};

inline std::string read_some(const tls::conn& conn, std::size_t room = 50'000) {
  std::string text(room, '\0');
  text.resize(must(conn.read(text)));
  return text;
}

inline std::string read_to_end(const tls::conn& conn) {
  std::string all;
  for (std::string piece; !(piece = read_some(conn)).empty();) all += piece;
  return all;
}

inline std::error_code read_error(const tls::conn& conn, const weft::context& ctx = {}) {
  std::array<char, 16> buffer;
  return error_of(conn.read(ctx, buffer));
}

inline tls::client_config trusting_up_to(tls::version most) {
  return {{.roots = test_authority().as_roots(), .max_version = most}};
}

}  // namespace weft_test
