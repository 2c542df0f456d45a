// The connection in memory: a pair of Unix sockets, in the type that servers take.
//
// The kernel queues a write at the peer, and tells epoll, before the call returns. A test polls at every step, so no
// byte is ever on its way when the clock jumps. And being sockets, the ends serve TLS, HTTP and go_when_readable.
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <climits>
#include <system_error>

#include <weft/testing.hpp>

#include "net/native_socket.hpp"

namespace weft::testing {
namespace {

[[noreturn]] void refuse(std::error_code cause) {
  throw std::system_error{cause, "weft: cannot make the two descriptors of a testing::pipe"};
}

}  // namespace

std::pair<net::tcp_conn, net::tcp_conn> pipe(detail::byte_count buffer_size) {
  std::array<int, 2> numbers{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, numbers.data()) < 0) {
    refuse({errno, std::system_category()});
  }
  // The kernel doubles it. Its default would make the schedule depend on the machine.
  const auto half = static_cast<int>(std::min<std::size_t>(buffer_size / 2, INT_MAX));
  const auto adopt = [half](int number) {
    net::set_int_option(number, SOL_SOCKET, SO_SNDBUF, half);
    return detail::pollable::adopt_prepared(number, detail::descriptor_kind::socket);
  };
  std::array ends{adopt(numbers[0]), adopt(numbers[1])};
  for (const result<detail::pollable>& each : ends) {
    if (!each) refuse(each.error());
  }
  return {detail::socket_access::make<net::tcp_conn>(std::move(*ends[0])),
          detail::socket_access::make<net::tcp_conn>(std::move(*ends[1]))};
}

}  // namespace weft::testing
