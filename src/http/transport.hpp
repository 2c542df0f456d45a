// A connection that is plain or speaks TLS. One reader and one writer may use it at once.
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cstddef>
#include <initializer_list>
#include <utility>
#include <variant>

#include <weft/net/stream.hpp>
#include <weft/tls/conn.hpp>

namespace weft::http {

class transport {
 public:
  explicit transport(net::stream_conn plain) noexcept : stream_(std::move(plain)) {}
  explicit transport(tls::conn secure) noexcept : stream_(std::move(secure)) {}

  // Null if it is plain.
  [[nodiscard]] const tls::conn* secure() const noexcept { return std::get_if<tls::conn>(&stream_); }

  // For deadlines, readiness and addresses. Closing it ends a TLS stream without close_notify.
  [[nodiscard]] const net::stream_conn& socket() const noexcept {
    return secure() != nullptr ? secure()->socket() : *std::get_if<net::stream_conn>(&stream_);
  }

  // A TLS stream that ends without close_notify gives tls::errc::truncated, not 0.
  [[nodiscard]] result<std::size_t> read(const context& ctx, mutable_buffer buffer) const {
    return secure() != nullptr ? secure()->read(ctx, buffer) : socket().read(ctx, buffer);
  }

  [[nodiscard]] result<void> write(const context& ctx, const_buffer data) const {
    return secure() != nullptr ? secure()->write(ctx, data) : socket().write(ctx, data);
  }

  [[nodiscard]] result<void> write_vectored(const context& ctx, std::initializer_list<const_buffer> parts) const {
    return secure() != nullptr ? secure()->write_vectored(ctx, parts) : socket().write_vectored(ctx, parts);
  }

  // Whether there is input that has left the socket already, so that its readiness does not show it.
  [[nodiscard]] bool has_pending_input() const noexcept { return secure() != nullptr && secure()->has_pending_input(); }

  // Does not wait.
  void close() const noexcept { secure() != nullptr ? secure()->close() : socket().close(); }

 private:
  std::variant<net::stream_conn, tls::conn> stream_;
};

// Otherwise the kernel queues megabytes for a peer that has stopped reading, and wakes a writer only when a third of
// them have gone, so that a slow but steady peer would seem stalled. A Unix socket refuses it, and needs none.
inline void bound_unsent_bytes(const net::stream_conn& socket) noexcept {
  static_cast<void>(socket.set_option(IPPROTO_TCP, TCP_NOTSENT_LOWAT, 256 << 10));
}

}  // namespace weft::http
