// A TLS connection, with the calls of net::tcp_conn.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/goroutine.hpp>
#include <weft/net/stream.hpp>
#include <weft/tls/config.hpp>

namespace weft::tls {
namespace detail {
class session;
}

// What the handshake settled.
struct handshake_info {
  tls::version version = version::tls_1_2;
  std::string cipher;
  std::string alpn;         // empty if none was agreed
  std::string server_name;  // that the client asked for; empty if it dialled an IP address
  // These are empty if the peer presented no certificate.
  std::string peer_subject;             // as RFC 2253 writes it: "CN=worker,O=Example"
  std::vector<std::string> peer_names;  // its DNS names and URIs
  std::string peer_pem;
};

// Move-only, and closes in its destructor. Several goroutines may use it at once: readers take turns, and so do
// writers. One that is default-constructed or moved from is closed, and calls on a closed one fail with errc::closed.
// A call that ends through its context or a deadline leaves the connection usable.
class conn {
 public:
  conn() noexcept = default;
  conn(conn&&) noexcept = default;
  conn& operator=(conn&& other) noexcept;
  ~conn() { close(); }

  // These take over a connected socket, and do not wait: the first read or write shakes hands. `host` is the name
  // or IP address that the server's certificate must be valid for.
  [[nodiscard]] static conn client(net::stream_conn socket, std::string_view host, const client_config& config = {});
  [[nodiscard]] static conn server(net::stream_conn socket, const server_config& config);

  // Waits until the handshake is done, within both deadlines. If it fails for a cause in TLS, so do all later calls.
  // In TLS 1.3 a client learns that its certificate was refused only when it reads.
  [[nodiscard]] result<void> handshake(const context& ctx = {}) const;
  // Empty until the handshake is done. Does not wait.
  [[nodiscard]] handshake_info info() const;

  // Waits for at least one byte. 0 is the peer's close_notify, or an empty buffer; a connection that ends without
  // one gives tls::errc::truncated.
  [[nodiscard]] result<std::size_t> read(mutable_buffer buffer) const { return read({}, buffer); }
  [[nodiscard]] result<std::size_t> read(const context& ctx, mutable_buffer buffer) const;

  // Waits until all of it is written. One that fails may have taken a part: `sent` is set to how much. What is left
  // of that part goes out before the next write, or with close_write().
  [[nodiscard]] result<void> write(const_buffer data) const { return write(context{}, data); }
  [[nodiscard]] result<void> write(const context& ctx, const_buffer data) const { return write_vectored(ctx, {data}); }
  [[nodiscard]] result<void> write(const context& ctx, const_buffer data, std::size_t& sent) const {
    return write_vectored(ctx, std::span{&data, 1}, sent);
  }

  // Writes the parts as one write. Small ones share a record.
  [[nodiscard]] result<void> write_vectored(std::initializer_list<const_buffer> parts) const {
    return write_vectored(context{}, parts);
  }
  [[nodiscard]] result<void> write_vectored(std::span<const const_buffer> parts) const {
    return write_vectored(context{}, parts);
  }
  [[nodiscard]] result<void> write_vectored(const context& ctx, std::initializer_list<const_buffer> parts) const {
    return write_vectored(ctx, std::span{parts});
  }
  [[nodiscard]] result<void> write_vectored(const context& ctx, std::span<const const_buffer> parts) const {
    std::size_t sent = 0;
    return write_vectored(ctx, parts, sent);
  }
  [[nodiscard]] result<void> write_vectored(const context& ctx, std::span<const const_buffer> parts,
                                            std::size_t& sent) const;
  [[nodiscard]] result<void> write_vectored(const context& ctx, std::initializer_list<const_buffer> parts,
                                            std::size_t& sent) const {
    return write_vectored(ctx, std::span{parts}, sent);
  }

  // Sends close_notify, waiting as a write does. The peer reads the end of the stream; this side can still read.
  result<void> close_write(const context& ctx = {}) const;  // NOLINT(modernize-use-nodiscard): as net's

  // Wakes those that wait on it with errc::closed. Does not wait: it sends close_notify if every write is complete
  // and the socket has room. A second call does nothing.
  void close() const noexcept;
  [[nodiscard]] bool is_open() const noexcept { return socket().is_open(); }

  // As those of a socket.
  template <class Duration>
  void set_read_deadline(steady_time<Duration> deadline) const noexcept {
    limit_reads(weft::detail::to_nanos(deadline));
  }
  template <class Duration>
  void set_write_deadline(steady_time<Duration> deadline) const noexcept {
    socket().set_write_deadline(deadline);
  }
  template <class Duration>
  void set_deadline(steady_time<Duration> deadline) const noexcept {
    set_read_deadline(deadline);
    set_write_deadline(deadline);
  }

  // Whether a read has something to work on that has left the socket already: data, the end, or an error. While it
  // has not and no call is in progress, the connection holds no buffer. Does not wait.
  [[nodiscard]] bool has_pending_input() const noexcept;

  // The connection underneath, for its options and its readiness. Closing it ends the stream without close_notify.
  [[nodiscard]] const net::stream_conn& socket() const noexcept;
  [[nodiscard]] net::address local_address() const noexcept { return socket().local_address(); }
  [[nodiscard]] const net::address& remote_address() const noexcept { return socket().remote_address(); }
  [[nodiscard]] int native_handle() const noexcept { return socket().native_handle(); }

 private:
  void limit_reads(weft::detail::nanos deadline) const noexcept;

  std::shared_ptr<detail::session> session_;  // each call in progress has a share too
};

// Connects to "host:port" and shakes hands. It fails as net::dial and conn::handshake do.
[[nodiscard]] result<conn> dial(const context& ctx, std::string_view host_and_port, const client_config& config = {});
[[nodiscard]] inline result<conn> dial(std::string_view host_and_port, const client_config& config = {}) {
  return dial({}, host_and_port, config);
}

// As net::go_when_readable, and pending input counts. What has come may be less than a record, so a read may wait.
template <weft::detail::task F>
void go_when_readable(const conn& connection, F&& callable) {
  if (connection.has_pending_input()) return go(std::forward<F>(callable));
  net::go_when_readable(connection.socket(), std::forward<F>(callable));
}

// The same, but it keeps the connection meanwhile and then passes it to `callable`.
template <std::invocable<conn> F>
void go_when_readable(conn&& connection, F callable) {
  auto kept = std::make_unique<conn>(std::move(connection));
  const conn& watched = *kept;
  go_when_readable(watched, [owned = std::move(kept), run = std::move(callable)]() mutable {
    std::invoke(std::move(run), std::move(*owned));
  });
}

}  // namespace weft::tls
