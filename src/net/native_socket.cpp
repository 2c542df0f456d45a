// Opening and inspecting sockets. Each is registered only once it listens or has begun to connect: before that, epoll
// would report it as hung up.
#include "net/native_socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <limits>

#include <weft/timer.hpp>

#include "net/endpoint.hpp"
#include "net/file_descriptor.hpp"
#include "net/registration.hpp"
#include "os/log.hpp"

namespace weft::net {
namespace {

using detail::pollable;
using detail::system_failure;

bool is_tcp(family domain, int type) noexcept { return type == SOCK_STREAM && domain != family::unix_domain; }

// A socket that is not registered yet.
class fresh_socket {
 public:
  fresh_socket(const address& like, int type) noexcept
      : fd_(socket(like.native()->sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
        kind_(kind_of_own(like.family(), type)) {}

  [[nodiscard]] int fd() const noexcept { return fd_.get(); }
  [[nodiscard]] result<pollable> enrol() noexcept { return pollable::adopt_prepared(fd_.release(), kind_); }

 private:
  detail::file_descriptor fd_;
  detail::descriptor_kind kind_;
};

// Accepted connections inherit these from their listener, which saves each of them five calls.
bool set_tcp_defaults(int fd) noexcept {
  return set_int_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) == 0 &&
         set_keep_alive_option(fd, std::chrono::seconds{15}) == 0;
}

bool prepare_to_bind(int fd, family domain, int type, const listen_options& options) noexcept {
  if (domain == family::unix_domain) return true;
  if (options.reuse_port && set_int_option(fd, SOL_SOCKET, SO_REUSEPORT, 1) < 0) return false;
  if (domain == family::ipv6 && set_int_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, options.ipv6_only ? 1 : 0) < 0) {
    return false;
  }
  return type != SOCK_STREAM || (set_int_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) == 0 && set_tcp_defaults(fd));
}

bool prepare_to_connect(int fd, family domain, int type) noexcept {
  if (is_tcp(domain, type)) return set_tcp_defaults(fd);
  if (domain != family::unix_domain || type != SOCK_DGRAM) return true;
  // Binding to no name makes the kernel choose one, without which the peer could not reply.
  const sockaddr unnamed{.sa_family = AF_UNIX, .sa_data = {}};
  return bind(fd, &unnamed, sizeof(sa_family_t)) == 0;
}

// Asking to connect again reports how the first request has fared.
result<void> finish_connecting(const context& ctx, const pollable& socket, const address& remote) noexcept {
  const result<std::size_t> outcome = socket.retry(ctx, detail::direction::write, [&](int fd) {
    if (connect(fd, remote.native(), remote.native_size()) == 0 || errno == EISCONN) return 0;
    if (errno == EALREADY) errno = EAGAIN;
    return -1;
  });
  if (!outcome) return std::unexpected{outcome.error()};
  // If nobody listens on a local port, the kernel may pick that very port for this end, and connect it to itself.
  const address own = own_address(socket);
  if (own.port() == remote.port() && own == peer_address(socket)) return system_failure(ECONNREFUSED);
  return {};
}

address ask_for_address(const pollable& socket, int (*ask)(int, sockaddr*, socklen_t*)) noexcept {
  address_space answer;
  return socket.control([&](int fd) { return ask(fd, answer.native(), &answer.size); }) ? answer.value() : address{};
}

// -1 if it fails.
int socket_property(int fd, int name) noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  return getsockopt(fd, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
}

}  // namespace

int set_int_option(int fd, int level, int name, int value) noexcept {
  return setsockopt(fd, level, name, &value, sizeof value);
}

int set_keep_alive_option(int fd, std::chrono::seconds period) noexcept {
  constexpr std::chrono::seconds::rep kernel_limit = 32767;
  const auto seconds = static_cast<int>(std::clamp<std::chrono::seconds::rep>(period.count(), 0, kernel_limit));
  if (seconds != 0 && (set_int_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, seconds) < 0 ||
                       set_int_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, seconds) < 0)) {
    return -1;
  }
  return set_int_option(fd, SOL_SOCKET, SO_KEEPALIVE, seconds != 0 ? 1 : 0);
}

address own_address(const pollable& socket) noexcept { return ask_for_address(socket, getsockname); }
address peer_address(const pollable& socket) noexcept { return ask_for_address(socket, getpeername); }

detail::descriptor_kind kind_of_own(family domain, int type) noexcept {
  return is_tcp(domain, type) ? detail::descriptor_kind::plain_tcp : detail::descriptor_kind::socket;
}

result<pollable> open_bound(const address& local, int type, const listen_options& options) noexcept {
  const os::errno_keeper keeper;
  fresh_socket made{local, type};
  // The kernel cuts a backlog down to its maximum.
  const int backlog = options.backlog > 0 ? options.backlog : std::numeric_limits<int>::max();
  if (made.fd() < 0 || !prepare_to_bind(made.fd(), local.family(), type, options) ||
      bind(made.fd(), local.native(), local.native_size()) < 0 ||
      (type == SOCK_STREAM && ::listen(made.fd(), backlog) < 0)) {
    return system_failure(errno);
  }
  return made.enrol();
}

result<pollable> open_bound(const context& ctx, std::string_view host_and_port, int type,
                            const listen_options& options) {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  const result<endpoint> local = endpoint::parse(host_and_port);
  if (!local) return std::unexpected{local.error()};
  if (local->host.empty()) {
    result<pollable> both = open_bound(*ip_address("::", local->port), type, options);
    if (both || both.error() != std::errc::address_family_not_supported || options.ipv6_only) return both;
    return open_bound(*ip_address("0.0.0.0", local->port), type, options);
  }
  result<std::vector<address>> found = lookup(ctx, *local);
  if (!found) return std::unexpected{found.error()};
  prefer_ipv4(*found);
  return open_bound(found->front(), type, options);
}

result<pollable> open_connected(const context& ctx, const address& remote, int type) noexcept {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  const os::errno_keeper keeper;
  fresh_socket made{remote, type};
  if (made.fd() < 0 || !prepare_to_connect(made.fd(), remote.family(), type)) return system_failure(errno);
  for (back_off pauses; connect(made.fd(), remote.native(), remote.native_size()) < 0 && errno != EINPROGRESS;) {
    if (errno != EAGAIN || remote.family() != family::unix_domain) return system_failure(errno);
    // The listener's backlog is full.
    const result<void> slept = sleep_for(ctx, std::chrono::nanoseconds{pauses.next()});
    if (!slept) return std::unexpected{slept.error()};
  }
  result<pollable> connecting = made.enrol();
  if (!connecting || !is_tcp(remote.family(), type)) return connecting;
  const result<void> finished = finish_connecting(ctx, *connecting, remote);
  if (!finished) return std::unexpected{finished.error()};
  return connecting;
}

result<pollable> adopt_socket(int fd, socket_role role) noexcept {
  const os::errno_keeper keeper;
  const int type = socket_property(fd, SO_TYPE);
  if (type < 0) return system_failure(errno);
  if (type != (role == socket_role::datagrams ? SOCK_DGRAM : SOCK_STREAM)) return system_failure(EPROTOTYPE);
  if (role != socket_role::datagrams) {
    const int domain = socket_property(fd, SO_DOMAIN);
    const bool wants_unix = role == socket_role::unix_connected || role == socket_role::unix_listening;
    if (wants_unix ? domain != AF_UNIX : domain != AF_INET && domain != AF_INET6) return system_failure(EAFNOSUPPORT);
    const bool wants_listener = role == socket_role::tcp_listening || role == socket_role::unix_listening;
    if ((socket_property(fd, SO_ACCEPTCONN) == 1) != wants_listener) return system_failure(EINVAL);
  }
  // It may be in a mode, such as kernel TLS, in which a short read leaves data behind.
  result<pollable> adopted = pollable::adopt(fd, detail::descriptor_kind::socket);
  if (adopted && role == socket_role::tcp_listening && !set_tcp_defaults(fd)) return system_failure(errno);
  return adopted;
}

address basic_socket::local_address() const noexcept { return own_address(io_); }

bool basic_socket::is_readable() const noexcept { return is_readable_now(io_.record()); }

result<void> basic_socket::set_option(int level, int name, int value) const noexcept {
  return io_.control([=](int fd) { return set_int_option(fd, level, name, value); });
}

}  // namespace weft::net
