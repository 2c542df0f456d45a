// Datagram sockets: UDP and Unix.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <weft/net/buffer.hpp>
#include <weft/net/socket.hpp>

namespace weft::net {

struct datagram {
  std::size_t size = 0;  // of the part that is in the buffer
  address from;
  bool truncated = false;  // it was longer than the buffer, and the rest is lost
};

// Each call moves one whole datagram, which may be empty.
class datagram_socket : public basic_socket {
 public:
  // Takes over a datagram socket, and makes it non-blocking and close-on-exec. A descriptor of another kind is an
  // error, and remains the caller's.
  [[nodiscard]] static result<datagram_socket> adopt(int fd) noexcept;

  // Waits for a datagram.
  [[nodiscard]] result<datagram> read_from(mutable_buffer buffer) const noexcept { return read_from({}, buffer); }
  [[nodiscard]] result<datagram> read_from(const context& ctx, mutable_buffer buffer) const noexcept;
  [[nodiscard]] result<std::size_t> read(mutable_buffer buffer) const noexcept { return read({}, buffer); }
  [[nodiscard]] result<std::size_t> read(const context& ctx, mutable_buffer buffer) const noexcept;

  // Waits for room to send.
  [[nodiscard]] result<void> write_to(const_buffer data, const address& to) const noexcept {
    return write_to({}, data, to);
  }
  [[nodiscard]] result<void> write_to(const context& ctx, const_buffer data, const address& to) const noexcept;
  // To the address that was dialled.
  [[nodiscard]] result<void> write(const_buffer data) const noexcept { return write({}, data); }
  [[nodiscard]] result<void> write(const context& ctx, const_buffer data) const noexcept {
    return write_to(ctx, data, {});
  }

  // Empty unless it was dialled and is open.
  [[nodiscard]] address remote_address() const noexcept;
  [[nodiscard]] std::uint16_t port() const noexcept { return local_address().port(); }
};

using udp_socket = datagram_socket;

// These read their address as listen() and dial() do. A dialled socket hears only from that address.
[[nodiscard]] result<udp_socket> listen_udp(const context& ctx, std::string_view host_and_port,
                                            const listen_options& options = {});
[[nodiscard]] inline result<udp_socket> listen_udp(std::string_view host_and_port, const listen_options& options = {}) {
  return listen_udp({}, host_and_port, options);
}
[[nodiscard]] result<udp_socket> dial_udp(const context& ctx, std::string_view host_and_port);
[[nodiscard]] inline result<udp_socket> dial_udp(std::string_view host_and_port) { return dial_udp({}, host_and_port); }

// `path` is a file or "@name". Closing leaves the file. A dialled socket gets an abstract name, for replies.
[[nodiscard]] result<datagram_socket> listen_unix_datagram(std::string_view path) noexcept;
[[nodiscard]] result<datagram_socket> dial_unix_datagram(std::string_view path) noexcept;

}  // namespace weft::net
