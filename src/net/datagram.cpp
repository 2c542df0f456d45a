// Datagram sockets.
#include <weft/net/datagram.hpp>

#include "net/endpoint.hpp"
#include "net/native_socket.hpp"
#include "net/race.hpp"

namespace weft::net {
namespace {

result<datagram_socket> socket_from(result<detail::pollable> io) noexcept {
  if (!io) return std::unexpected{io.error()};
  return detail::socket_access::make<datagram_socket>(std::move(*io));
}

}  // namespace

result<datagram_socket> datagram_socket::adopt(int fd) noexcept {
  return socket_from(adopt_socket(fd, socket_role::datagrams));
}

result<datagram> datagram_socket::read_from(const context& ctx, mutable_buffer buffer) const noexcept {
  address_space sender;
  iovec space{.iov_base = buffer.data(), .iov_len = buffer.size()};
  msghdr message{};
  message.msg_name = sender.native();
  message.msg_namelen = sender.size;
  message.msg_iov = &space;
  message.msg_iovlen = 1;
  const result<std::size_t> size =
      io_.retry(ctx, detail::direction::read, [&](int fd) { return recvmsg(fd, &message, 0); });
  if (!size) return std::unexpected{size.error()};
  after_receiving();
  sender.size = message.msg_namelen;
  return datagram{.size = *size, .from = sender.value(), .truncated = (message.msg_flags & MSG_TRUNC) != 0};
}

result<std::size_t> datagram_socket::read(const context& ctx, mutable_buffer buffer) const noexcept {
  const result<std::size_t> size =
      io_.retry(ctx, detail::direction::read, [&](int fd) { return recv(fd, buffer.data(), buffer.size(), 0); });
  if (size) after_receiving();
  return size;
}

result<void> datagram_socket::write_to(const context& ctx, const_buffer data, const address& to) const noexcept {
  before_sending();
  const sockaddr* const target = to.family() != family::none ? to.native() : nullptr;
  back_off pauses;
  detail::io_turn turn{io_, detail::direction::write};
  const result<std::size_t> sent = turn.retry(ctx, [&](int fd) {
    const ssize_t count = sendto(fd, data.data(), data.size(), MSG_NOSIGNAL, target, to.native_size());
    // Only a connected Unix socket hears when the receiver's queue has room.
    if (count < 0 && errno == EAGAIN && to.family() == family::unix_domain) turn.retry_after(pauses.next());
    return count;
  });
  if (!sent) return std::unexpected{sent.error()};
  return {};
}

address datagram_socket::remote_address() const noexcept { return peer_address(io_); }

result<udp_socket> listen_udp(const context& ctx, std::string_view host_and_port, const listen_options& options) {
  return socket_from(open_bound(ctx, host_and_port, SOCK_DGRAM, options));
}

result<udp_socket> dial_udp(const context& ctx, std::string_view host_and_port) {
  result<std::vector<address>> found = lookup(ctx, host_and_port);
  if (!found) return std::unexpected{found.error()};
  // Nothing tells whether anyone listens, so prefer the address that listen_udp() would take.
  prefer_ipv4(*found);
  result<detail::pollable> io;
  for (const address& each : *found) {
    io = open_connected(ctx, each, SOCK_DGRAM);
    if (io) break;
  }
  return socket_from(std::move(io));
}

result<datagram_socket> listen_unix_datagram(std::string_view path) noexcept {
  const result<address> local = address::unix_path(path);
  if (!local) return std::unexpected{local.error()};
  return socket_from(open_bound(*local, SOCK_DGRAM, {}));
}

result<datagram_socket> dial_unix_datagram(std::string_view path) noexcept {
  const result<address> remote = address::unix_path(path);
  if (!remote) return std::unexpected{remote.error()};
  return socket_from(open_connected({}, *remote, SOCK_DGRAM));
}

}  // namespace weft::net
