// "host:port" taken apart, before any name in it is looked up.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <weft/net/address.hpp>

namespace weft::net {

struct endpoint {
  // It may be empty, and is a view of `text`. Anything else that is not a name or an IP address is an error.
  [[nodiscard]] static result<endpoint> parse(std::string_view text);

  std::string_view host;
  std::uint16_t port = 0;
  std::optional<address> literal;  // if the host is an IP address
};

// `host` has no brackets. Nothing if it is not an IP address.
[[nodiscard]] std::optional<address> ip_address(std::string_view host, std::uint16_t port);

[[nodiscard]] result<std::vector<address>> lookup(const context& ctx, const endpoint& wanted);

// Moves the first IPv4 address, if there is one, to the front.
inline void prefer_ipv4(std::vector<address>& found) noexcept {
  std::ranges::rotate(found, std::ranges::find(found, family::ipv4, &address::family));
}

}  // namespace weft::net
