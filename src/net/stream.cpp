// Listening, accepting and dialling.
#include <weft/net/stream.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "net/native_socket.hpp"
#include "net/race.hpp"
#include "os/log.hpp"

namespace weft::net {

using detail::pollable;

// Dresses an open socket as a connection or a listener.
struct connector {
  template <std::derived_from<stream_conn> Conn>
  static result<Conn> conn(result<pollable> io, const address& remote) noexcept {
    if (!io) return std::unexpected{io.error()};
    auto made = detail::socket_access::make<Conn>(std::move(*io));
    made.remote_ = remote;
    return made;
  }

  template <std::derived_from<stream_conn> Conn>
  static result<Conn> adopted_conn(int fd, socket_role role) noexcept {
    result<pollable> io = adopt_socket(fd, role);
    const address remote = io ? peer_address(*io) : address{};
    return conn<Conn>(std::move(io), remote);
  }

  template <std::derived_from<stream_conn> Conn>
  static result<basic_listener<Conn>> listener(result<pollable> io, bool owns_file = false) noexcept {
    if (!io) return std::unexpected{io.error()};
    const address local = own_address(*io);
    auto made = detail::socket_access::make<basic_listener<Conn>>(std::move(*io));
    made.local_ = local;
    made.owns_file_ = owns_file;
    return made;
  }
};

namespace {

// ENOSPC is epoll's limit on watches.
bool is_shortage(int error) noexcept {
  return error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM || error == ENOSPC;
}

// accept passes on the error of a connection that failed while it was queued. The next one may be sound.
bool is_lost_connection(int error) noexcept {
  constexpr std::array lost{ECONNABORTED, EPROTO, ENOPROTOOPT, ENETDOWN, ENETUNREACH, ENONET, EHOSTDOWN, EHOSTUNREACH};
  return std::ranges::find(lost, error) != lost.end();
}

void report_shortage_once(int error) noexcept {
  static constinit std::atomic<bool> reported{false};
  if (reported.exchange(true)) return;
  (os::message{} << "accept: " << os::error_text(error) << "; new connections wait until that passes"
                 << (error == EMFILE ? ". Raise the limit with `ulimit -n`" : ""))
      .print();
}

// An address that never answers must leave time for the others.
context share_of(const context& ctx, std::size_t addresses_left) {
  constexpr std::chrono::nanoseconds least = std::chrono::seconds{2};
  const std::optional<time_point> deadline = ctx.deadline();
  if (!deadline || addresses_left == 1) return ctx;
  return with_timeout(ctx, std::max((*deadline - now()) / static_cast<std::int64_t>(addresses_left), least));
}

}  // namespace

result<std::size_t> stream_conn::send_file(const context& ctx, int file, std::uint64_t offset,
                                           std::size_t count) const noexcept {
  std::size_t sent = 0;
  if (const result<void> done = io_.send_file(ctx, file, offset, count, sent); !done) {
    return std::unexpected{done.error()};
  }
  return sent;
}

result<void> stream_conn::close_write() const noexcept {
  before_sending();
  return io_.control([](int fd) { return shutdown(fd, SHUT_WR); });
}

result<void> stream_conn::reset_on_close() const noexcept {
  static constexpr linger at_once{.l_onoff = 1, .l_linger = 0};
  return io_.control([](int fd) { return setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once); });
}

result<tcp_conn> tcp_conn::adopt(int fd) noexcept {
  return connector::adopted_conn<tcp_conn>(fd, socket_role::tcp_connected);
}

result<unix_conn> unix_conn::adopt(int fd) noexcept {
  return connector::adopted_conn<unix_conn>(fd, socket_role::unix_connected);
}

// An end of testing::pipe() is a Unix socket, which neither delays nor needs probes.

result<void> tcp_conn::set_no_delay(bool enabled) const noexcept {
  if (local_address().family() == family::unix_domain) return {};
  return set_option(IPPROTO_TCP, TCP_NODELAY, enabled ? 1 : 0);
}

result<void> tcp_conn::set_keep_alive(std::chrono::seconds period) const noexcept {
  if (local_address().family() == family::unix_domain) return {};
  return io_.control([period](int fd) { return set_keep_alive_option(fd, period); });
}

template <std::derived_from<stream_conn> Conn>
basic_listener<Conn>& basic_listener<Conn>::operator=(basic_listener&& other) noexcept {
  if (this == &other) return *this;
  close();
  local_ = other.local_;
  owns_file_ = other.owns_file_.exchange(false);
  io_ = std::move(other.io_);
  return *this;
}

template <std::derived_from<stream_conn> Conn>
result<basic_listener<Conn>> basic_listener<Conn>::adopt(int fd) noexcept {
  constexpr socket_role role = std::same_as<Conn, tcp_conn> ? socket_role::tcp_listening : socket_role::unix_listening;
  return connector::listener<Conn>(adopt_socket(fd, role));
}

template <std::derived_from<stream_conn> Conn>
result<Conn> basic_listener<Conn>::accept(const context& ctx) const noexcept {
  const detail::descriptor_kind kind = kind_of_own(local_.family(), SOCK_STREAM);
  address_space remote;
  back_off pauses;
  detail::io_turn turn{io_, detail::direction::read};
  const auto pause_for = [&](int shortage) {
    report_shortage_once(shortage);
    turn.retry_after(pauses.next());
  };
  const auto take_connection = [&](int listening) {
    const int fd = accept4(listening, remote.native(), &remote.size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) return fd;
    const int error = errno;
    if (is_shortage(error)) {
      pause_for(error);
      errno = EAGAIN;
    } else if (is_lost_connection(error)) {
      errno = EINTR;
    }
    return -1;
  };
  for (;; remote.size = sizeof remote.storage) {
    const result<std::size_t> accepted = turn.retry(ctx, take_connection);
    if (!accepted) return std::unexpected{accepted.error()};
    result<pollable> io = pollable::adopt_prepared(static_cast<int>(*accepted), kind);
    if (io || !is_shortage(io.error().value())) return connector::conn<Conn>(std::move(io), remote.value());
    pause_for(io.error().value());
  }
}

template <std::derived_from<stream_conn> Conn>
void basic_listener<Conn>::close() const noexcept {
  // The file goes first: whoever learns of the close may destroy this object, listen there again, or exit.
  if (owns_file_.exchange(false)) {
    const os::errno_keeper keeper;
    unlink(reinterpret_cast<const char*>(local_.native()) + offsetof(sockaddr_un, sun_path));
  }
  io_.close(pollable::closing::awaits_release);
}

template class basic_listener<tcp_conn>;
template class basic_listener<unix_conn>;

result<tcp_listener> listen(const context& ctx, std::string_view host_and_port, const listen_options& options) {
  return connector::listener<tcp_conn>(open_bound(ctx, host_and_port, SOCK_STREAM, options));
}

result<tcp_listener> listen(const address& local, const listen_options& options) noexcept {
  if (local.family() == family::unix_domain) return detail::system_failure(EAFNOSUPPORT);
  return connector::listener<tcp_conn>(open_bound(local, SOCK_STREAM, options));
}

result<unix_listener> listen_unix(std::string_view path, const listen_options& options) noexcept {
  const result<address> local = address::unix_path(path);
  if (!local) return std::unexpected{local.error()};
  return connector::listener<unix_conn>(open_bound(*local, SOCK_STREAM, options), !path.starts_with('@'));
}

result<tcp_conn> dial(const context& ctx, const address& remote) noexcept {
  if (remote.family() == family::unix_domain) return detail::system_failure(EAFNOSUPPORT);
  return connector::conn<tcp_conn>(open_connected(ctx, remote, SOCK_STREAM), remote);
}

result<tcp_conn> dial(const context& ctx, std::span<const address> candidates) {
  if (candidates.empty()) return detail::system_failure(EDESTADDRREQ);
  std::error_code first_error;
  for (; !candidates.empty(); candidates = candidates.subspan(1)) {
    result<tcp_conn> conn = dial(share_of(ctx, candidates.size()), candidates.front());
    if (conn) return conn;
    if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
    // That this machine lacks IPv6, say, tells less than what became of the next address.
    if (!first_error || first_error == std::errc::address_family_not_supported ||
        first_error == std::errc::address_not_available) {
      first_error = conn.error();
    }
  }
  return std::unexpected{first_error};
}

result<tcp_conn> dial(const context& ctx, std::string_view host_and_port) {
  const result<std::vector<address>> found = lookup(ctx, host_and_port);
  if (!found) return std::unexpected{found.error()};
  return dial(ctx, *found);
}

result<unix_conn> dial_unix(const context& ctx, std::string_view path) noexcept {
  const result<address> remote = address::unix_path(path);
  if (!remote) return std::unexpected{remote.error()};
  return connector::conn<unix_conn>(open_connected(ctx, *remote, SOCK_STREAM), *remote);
}

}  // namespace weft::net
