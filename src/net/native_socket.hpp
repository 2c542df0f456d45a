// The system calls that open, bind, inspect and adopt a socket, whatever its type.
#pragma once

#include <sys/socket.h>

#include <chrono>
#include <string_view>

#include <weft/net/socket.hpp>

namespace weft::net {

// Room for the kernel to write an address in.
struct address_space {
  [[nodiscard]] sockaddr* native() noexcept { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] address value() noexcept { return address::from_native(native(), size); }

  sockaddr_storage storage;
  socklen_t size = sizeof storage;
};

// These return as a system call does.
int set_int_option(int fd, int level, int name, int value) noexcept;
int set_keep_alive_option(int fd, std::chrono::seconds period) noexcept;

// Empty if the socket is closed, or has no such address.
[[nodiscard]] address own_address(const detail::pollable& socket) noexcept;
[[nodiscard]] address peer_address(const detail::pollable& socket) noexcept;

[[nodiscard]] detail::descriptor_kind kind_of_own(family domain, int type) noexcept;

// A socket bound to `local`; one of type SOCK_STREAM listens.
[[nodiscard]] result<detail::pollable> open_bound(const address& local, int type,
                                                  const listen_options& options) noexcept;
[[nodiscard]] result<detail::pollable> open_bound(const context& ctx, std::string_view host_and_port, int type,
                                                  const listen_options& options);

// Waits until the socket is connected to `remote`.
[[nodiscard]] result<detail::pollable> open_connected(const context& ctx, const address& remote, int type) noexcept;

enum class socket_role : std::uint8_t { tcp_connected, tcp_listening, unix_connected, unix_listening, datagrams };

// Leaves `fd` alone unless it is a socket that fits the role.
[[nodiscard]] result<detail::pollable> adopt_socket(int fd, socket_role role) noexcept;

// The pauses between attempts at something that raises no event when it becomes possible.
class back_off {
 public:
  [[nodiscard]] detail::nanos next() noexcept {
    return detail::to_nanos(std::exchange(pause_, std::min(2 * pause_, longest)));
  }

 private:
  static constexpr std::chrono::milliseconds longest{100};
  std::chrono::milliseconds pause_{1};
};

}  // namespace weft::net
