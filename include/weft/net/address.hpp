// Socket addresses, and the look-up of names.
#pragma once

#include <sys/socket.h>

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <weft/context.hpp>
#include <weft/error.hpp>

namespace weft::net {

enum class family : std::uint8_t { none, ipv4, ipv6, unix_domain };

// An IP address with a port, the name of a Unix socket, or nothing. An IPv4-mapped address is held as IPv4.
class address {
 public:
  constexpr address() noexcept = default;

  // "127.0.0.1:80", "[::1]:80" or "[fe80::1%eth0]:80", perhaps between spaces. It looks up no name.
  // Fails with errc::missing_port, invalid_port or invalid_host.
  [[nodiscard]] static result<address> parse(std::string_view text);

  // A path, or "@name" for an abstract name. Fails with errc::invalid_socket_path.
  [[nodiscard]] static result<address> unix_path(std::string_view path) noexcept;

  // Empty for a family that is none of the three.
  [[nodiscard]] static address from_native(const sockaddr* native, socklen_t size) noexcept;

  [[nodiscard]] net::family family() const noexcept;
  // The IP address without brackets, or the path.
  [[nodiscard]] std::string host() const;
  // 0 unless it is an IP address.
  [[nodiscard]] std::uint16_t port() const noexcept;
  // What parse() or unix_path() reads.
  [[nodiscard]] std::string to_string() const;

  [[nodiscard]] const sockaddr* native() const noexcept { return reinterpret_cast<const sockaddr*>(bytes_.data()); }
  [[nodiscard]] socklen_t native_size() const noexcept { return size_; }

  std::strong_ordering operator<=>(const address&) const noexcept = default;

 private:
  alignas(std::uint32_t) std::array<unsigned char, 112> bytes_{};  // those that mean nothing are zero
  socklen_t size_ = 0;
};

std::ostream& operator<<(std::ostream& stream, const address& shown);

// The addresses of "host:port", best first and never none. An empty host is this machine. A name goes to getaddrinfo
// on another thread, so the caller parks and can give up; errors from there are in lookup_category().
[[nodiscard]] result<std::vector<address>> lookup(const context& ctx, std::string_view host_and_port);
[[nodiscard]] inline result<std::vector<address>> lookup(std::string_view host_and_port) {
  return lookup({}, host_and_port);
}

// Its values are getaddrinfo's EAI_ codes.
[[nodiscard]] const std::error_category& lookup_category() noexcept;

}  // namespace weft::net

template <>
struct std::hash<weft::net::address> {
  std::size_t operator()(const weft::net::address& key) const noexcept {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(key.native()), key.native_size()});
  }
};
