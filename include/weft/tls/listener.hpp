// A TCP listener whose connections speak TLS.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include <weft/net/stream.hpp>
#include <weft/tls/conn.hpp>

namespace weft::tls {

// Move-only, closes in its destructor, and may be used by several goroutines at once.
class listener {
 public:
  listener(net::tcp_listener socket, server_config config) noexcept
      : socket_(std::move(socket)), config_(std::move(config)) {}

  // Waits for a connection, but not for its handshake, so a slow client holds up no other. Fails as the socket does.
  [[nodiscard]] result<conn> accept(const context& ctx = {}) const;

  // Wakes those that wait in accept() with errc::closed.
  void close() const noexcept { socket_.close(); }

  [[nodiscard]] const net::tcp_listener& socket() const noexcept { return socket_; }
  [[nodiscard]] const net::address& local_address() const noexcept { return socket_.local_address(); }
  [[nodiscard]] std::uint16_t port() const noexcept { return socket_.port(); }

 private:
  net::tcp_listener socket_;
  server_config config_;
};

// Waits and fails as net::listen does.
[[nodiscard]] result<listener> listen(const context& ctx, std::string_view host_and_port, server_config config,
                                      const net::listen_options& options = {});
[[nodiscard]] inline result<listener> listen(std::string_view host_and_port, server_config config,
                                             const net::listen_options& options = {}) {
  return listen({}, host_and_port, std::move(config), options);
}

}  // namespace weft::tls
