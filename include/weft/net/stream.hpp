// Connections and listeners: TCP, and Unix stream sockets.
#pragma once

#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

#include <weft/net/buffer.hpp>
#include <weft/net/socket.hpp>

namespace weft::net {

// Readers take turns, and so do writers: two writes never interleave. No call raises SIGPIPE.
class stream_conn : public basic_socket {
 public:
  // Waits for at least one byte. 0 is the end of the stream, or an empty buffer.
  [[nodiscard]] result<std::size_t> read(mutable_buffer buffer) const noexcept { return io_.read({}, buffer); }
  [[nodiscard]] result<std::size_t> read(const context& ctx, mutable_buffer buffer) const noexcept {
    return io_.read(ctx, buffer);
  }

  // Waits until all of it is written. One that fails may have sent a part: `sent` is set to how much.
  // That form needs a context, so that POSIX's write(buffer, count) does not compile.
  [[nodiscard]] result<void> write(const_buffer data) const noexcept { return write(context{}, data); }
  [[nodiscard]] result<void> write(const context& ctx, const_buffer data) const noexcept {
    std::size_t sent = 0;
    return io_.write(ctx, data, sent);
  }
  [[nodiscard]] result<void> write(const context& ctx, const_buffer data, std::size_t& sent) const noexcept {
    return io_.write(ctx, data, sent);
  }

  // Writes the parts as one write, without copying them together.
  [[nodiscard]] result<void> write_vectored(std::initializer_list<const_buffer> parts) const noexcept {
    return write_vectored(context{}, std::span{parts});
  }
  [[nodiscard]] result<void> write_vectored(std::span<const const_buffer> parts) const noexcept {
    return write_vectored(context{}, parts);
  }
  [[nodiscard]] result<void> write_vectored(const context& ctx, std::span<const const_buffer> parts) const noexcept {
    std::size_t sent = 0;
    return io_.write_vectored(ctx, parts, sent);
  }
  [[nodiscard]] result<void> write_vectored(const context& ctx, std::span<const const_buffer> parts,
                                            std::size_t& sent) const noexcept {
    return io_.write_vectored(ctx, parts, sent);
  }
  [[nodiscard]] result<void> write_vectored(const context& ctx,
                                            std::initializer_list<const_buffer> parts) const noexcept {
    return write_vectored(ctx, std::span{parts});
  }
  [[nodiscard]] result<void> write_vectored(const context& ctx, std::initializer_list<const_buffer> parts,
                                            std::size_t& sent) const noexcept {
    return write_vectored(ctx, std::span{parts}, sent);
  }

  // Sends `count` bytes of the open file `file` from `offset` on, or fewer if it ends first, and returns how many.
  // The kernel copies them. The file's position does not change.
  [[nodiscard]] result<std::size_t> send_file(int file, std::uint64_t offset, std::size_t count) const noexcept {
    return send_file({}, file, offset, count);
  }
  [[nodiscard]] result<std::size_t> send_file(const context& ctx, int file, std::uint64_t offset,
                                              std::size_t count) const noexcept;
  [[nodiscard]] result<void> send_file(const context& ctx, int file, std::uint64_t offset, std::size_t count,
                                       std::size_t& sent) const noexcept {
    return io_.send_file(ctx, file, offset, count, sent);
  }

  // The peer reads the end of the stream; this side can still read.
  result<void> close_write() const noexcept;  // NOLINT(modernize-use-nodiscard): the next read tells as much

  // Makes close() reset a TCP connection: what is unsent is dropped, and the peer reads an error instead of the end.
  [[nodiscard]] result<void> reset_on_close() const noexcept;

  // Waits until the peer has closed its sending side or the connection is broken, even if data is still unread.
  // It reads nothing, holds up no reader and ignores the deadlines. Fails with errc::closed, or as `ctx` ends.
  [[nodiscard]] result<void> wait_for_hangup(const context& ctx = {}) const noexcept {
    return io_.wait_for_hangup(ctx);
  }

  // It stays known after a reset or close().
  [[nodiscard]] const address& remote_address() const noexcept { return remote_; }

 private:
  friend struct connector;

  address remote_;
};

// Those from dial() and accept() have TCP_NODELAY, and keep-alive at 15 seconds.
class tcp_conn : public stream_conn {
 public:
  // Takes over a connected TCP socket, and makes it non-blocking and close-on-exec. Its options stay as they are.
  // A descriptor of another kind is an error, and remains the caller's.
  [[nodiscard]] static result<tcp_conn> adopt(int fd) noexcept;

  [[nodiscard]] result<void> set_no_delay(bool enabled) const noexcept;
  // Probes start after `period` of silence, and repeat at that pace. Zero turns them off.
  [[nodiscard]] result<void> set_keep_alive(std::chrono::seconds period) const noexcept;
};

class unix_conn : public stream_conn {
 public:
  // As tcp_conn::adopt.
  [[nodiscard]] static result<unix_conn> adopt(int fd) noexcept;
};

template <std::derived_from<stream_conn> Conn>
class basic_listener : public basic_socket {
 public:
  basic_listener() noexcept = default;
  basic_listener(basic_listener&& other) noexcept { *this = std::move(other); }
  basic_listener& operator=(basic_listener&& other) noexcept;
  ~basic_listener() { close(); }

  // As tcp_conn::adopt, for a socket that listens. A TCP one gets TCP_NODELAY and keep-alive, which connections
  // inherit unless they are queued already.
  [[nodiscard]] static result<basic_listener> adopt(int fd) noexcept;

  // Waits for a connection. While the process is out of descriptors or the kernel out of memory, it pauses and tries
  // again, so those are not errors.
  [[nodiscard]] result<Conn> accept(const context& ctx = {}) const noexcept;

  // Also removes the file that listen_unix() made, before any accept() fails. It lets an accept that is in its system
  // call finish, so the address is free when it returns.
  void close() const noexcept;

  // These stay known after close().
  [[nodiscard]] const address& local_address() const noexcept { return local_; }
  [[nodiscard]] std::uint16_t port() const noexcept { return local_.port(); }

 private:
  friend struct connector;

  address local_;
  mutable std::atomic<bool> owns_file_{false};
};

using tcp_listener = basic_listener<tcp_conn>;
using unix_listener = basic_listener<unix_conn>;

extern template class basic_listener<tcp_conn>;
extern template class basic_listener<unix_conn>;

// Listens on "host:port". Port 0 picks a free one, and an empty host means every address, IPv4 and IPv6.
// It waits only to look up a name, of whose addresses it takes the first IPv4 one if there is any.
[[nodiscard]] result<tcp_listener> listen(const context& ctx, std::string_view host_and_port,
                                          const listen_options& options = {});
[[nodiscard]] inline result<tcp_listener> listen(std::string_view host_and_port, const listen_options& options = {}) {
  return listen({}, host_and_port, options);
}
[[nodiscard]] result<tcp_listener> listen(const address& local, const listen_options& options = {}) noexcept;

// Connects to "host:port". It tries each of a name's addresses, and returns the first one's error if all fail.
[[nodiscard]] result<tcp_conn> dial(const context& ctx, std::string_view host_and_port);
[[nodiscard]] result<tcp_conn> dial(const context& ctx, std::span<const address> candidates);
[[nodiscard]] result<tcp_conn> dial(const context& ctx, const address& remote) noexcept;
[[nodiscard]] inline result<tcp_conn> dial(std::string_view host_and_port) { return dial({}, host_and_port); }
[[nodiscard]] inline result<tcp_conn> dial(std::span<const address> candidates) { return dial({}, candidates); }
[[nodiscard]] inline result<tcp_conn> dial(const address& remote) noexcept { return dial({}, remote); }

// `path` is a file that must not exist yet, or "@name" for an abstract name.
[[nodiscard]] result<unix_listener> listen_unix(std::string_view path, const listen_options& options = {}) noexcept;

[[nodiscard]] result<unix_conn> dial_unix(const context& ctx, std::string_view path) noexcept;
[[nodiscard]] inline result<unix_conn> dial_unix(std::string_view path) noexcept { return dial_unix({}, path); }

}  // namespace weft::net
