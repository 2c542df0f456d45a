// What every socket has: deadlines, closing, options, and a goroutine that starts when there is something to read.
#pragma once

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

#include <weft/clock.hpp>
#include <weft/detail/pollable.hpp>
#include <weft/detail/spawn.hpp>
#include <weft/net/address.hpp>

namespace weft::detail {
struct socket_access;
}

namespace weft::net {

struct listen_options {
  // SO_REUSEPORT: several sockets may have the port, and the kernel shares the traffic among them.
  bool reuse_port = false;
  // Keeps a socket on the IPv6 wildcard from serving IPv4 too.
  bool ipv6_only = false;
  // How many connections may wait to be accepted; 0 is the system's maximum.
  int backlog = 0;
};

// Sockets are move-only, close in their destructor, and may be used by several goroutines at once. One that is
// default-constructed or moved from is closed, and calls on a closed one fail with errc::closed.
class basic_socket {
 public:
  // From `deadline` on, reads and accepts fail with std::errc::timed_out, even those that already wait and even if
  // there is data. It holds until it is changed; time_point::max() lifts it.
  template <class Duration>
  void set_read_deadline(steady_time<Duration> deadline) const noexcept {
    io_.set_deadline(detail::direction::read, detail::to_nanos(deadline));
  }
  template <class Duration>
  void set_write_deadline(steady_time<Duration> deadline) const noexcept {
    io_.set_deadline(detail::direction::write, detail::to_nanos(deadline));
  }
  template <class Duration>
  void set_deadline(steady_time<Duration> deadline) const noexcept {
    set_read_deadline(deadline);
    set_write_deadline(deadline);
  }

  // Wakes those that wait on it with errc::closed. Does not wait. A second call does nothing.
  void close() const noexcept { io_.close(); }
  [[nodiscard]] bool is_open() const noexcept { return native_handle() >= 0; }

  // Whether a read or an accept would return at once, deadlines aside: there is data, the end of the stream or an
  // error, or the socket is closed. It asks the kernel, and does not wait.
  [[nodiscard]] bool is_readable() const noexcept;

  // Empty once it is closed.
  [[nodiscard]] address local_address() const noexcept;

  // setsockopt, for an option whose value is an int.
  [[nodiscard]] result<void> set_option(int level, int name, int value) const noexcept;

  // The socket still owns it, and it must stay non-blocking. -1 once it is closed.
  [[nodiscard]] int native_handle() const noexcept { return io_.native_handle(); }

 protected:
  basic_socket() noexcept = default;
  basic_socket(basic_socket&&) noexcept = default;
  basic_socket& operator=(basic_socket&&) noexcept = default;
  ~basic_socket() = default;

  detail::pollable io_;

 private:
  friend struct detail::socket_access;
};

}  // namespace weft::net

struct weft::detail::socket_access {
  [[nodiscard]] static const pollable& io(const net::basic_socket& socket) noexcept { return socket.io_; }

  template <std::derived_from<net::basic_socket> Socket>
  [[nodiscard]] static Socket make(pollable io) noexcept {
    Socket made;
    static_cast<net::basic_socket&>(made).io_ = std::move(io);
    return made;
  }
};

namespace weft::net {

// Runs `callable` as a goroutine once `socket` is readable, closed or past its read deadline. Until then the
// goroutine has no stack. Does not wait. The socket may be moved or destroyed meanwhile.
template <detail::task F>
void go_when_readable(const basic_socket& socket, F&& callable) {
  detail::go_when_readable(detail::socket_access::io(socket).record(), [run = std::forward<F>(callable)]() mutable {
    std::invoke(static_cast<detail::last_use<std::decay_t<F>>>(run));
  });
}

// The same, but it keeps the socket meanwhile and then passes it to `callable`.
template <std::derived_from<basic_socket> Socket, std::invocable<Socket> F>
void go_when_readable(Socket&& socket, F callable) {
  poll::descriptor* const record = detail::socket_access::io(socket).record();
  detail::go_when_readable(record, [kept = std::forward<Socket>(socket), run = std::move(callable)]() mutable {
    std::invoke(std::move(run), std::move(kept));
  });
}

}  // namespace weft::net
