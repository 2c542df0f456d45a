// Reading and printing addresses.
#include <weft/net/address.hpp>

#include <arpa/inet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>
#include <ostream>

#include "net/endpoint.hpp"
#include "os/log.hpp"
#include "os/text.hpp"

namespace weft::net {
namespace {

constexpr socklen_t path_offset = offsetof(sockaddr_un, sun_path);

template <class Native>
Native copy_as(const void* native) noexcept {
  Native copy;
  std::memcpy(&copy, native, sizeof copy);
  return copy;
}

template <class Native>
address address_of(const Native& native, socklen_t size = sizeof(Native)) noexcept {
  return address::from_native(reinterpret_cast<const sockaddr*>(&native), size);
}

std::unexpected<std::error_code> malformed(errc cause) noexcept { return std::unexpected{make_error_code(cause)}; }

std::string text_of(int family, const void* ip) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(family, ip, text.data(), text.size());
}

std::string zone_name(std::uint32_t index) {
  const os::errno_keeper keeper;
  std::array<char, IF_NAMESIZE> name{};
  return if_indextoname(index, name.data()) != nullptr ? name.data() : std::to_string(index);
}

// 0 if there is no such interface.
std::uint32_t zone_index(const std::string& zone) noexcept {
  const os::errno_keeper keeper;
  const std::optional<std::uint32_t> number = os::whole_number<std::uint32_t>(zone);
  return number ? *number : if_nametoindex(zone.c_str());
}

bool is_digit(char character) noexcept { return character >= '0' && character <= '9'; }

bool is_label_character(char character) noexcept {
  const bool is_letter = (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
  return is_letter || is_digit(character) || character == '-' || character == '_';
}

// A last label of digits alone is a mistyped IPv4 address, and is not worth asking a name server about.
bool is_name(std::string_view host) noexcept {
  if (host.ends_with('.')) host.remove_suffix(1);
  if (host.size() > 253) return false;
  for (;;) {
    const std::string_view label = host.substr(0, host.find('.'));
    if (label.empty() || label.size() > 63 || !std::ranges::all_of(label, is_label_character)) return false;
    if (label.size() == host.size()) return !std::ranges::all_of(label, is_digit);
    host.remove_prefix(label.size() + 1);
  }
}

}  // namespace

std::optional<address> ip_address(std::string_view host, std::uint16_t port) {
  if (host.contains('\0')) return std::nullopt;
  if (!host.contains(':')) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {}, .sin_zero = {}};
    if (inet_pton(AF_INET, std::string{host}.c_str(), &v4.sin_addr) != 1) return std::nullopt;
    return address_of(v4);
  }
  sockaddr_in6 v6{};
  v6.sin6_family = AF_INET6;
  v6.sin6_port = htons(port);
  const std::size_t percent = host.find('%');
  if (inet_pton(AF_INET6, std::string{host.substr(0, percent)}.c_str(), &v6.sin6_addr) != 1) return std::nullopt;
  if (percent != std::string_view::npos) {
    v6.sin6_scope_id = zone_index(std::string{host.substr(percent + 1)});
    if (v6.sin6_scope_id == 0) return std::nullopt;
  }
  return address_of(v6);
}

result<endpoint> endpoint::parse(std::string_view text) {
  text = os::trimmed(text);
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(':') || text.ends_with(']')) {
    return malformed(errc::missing_port);
  }
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.contains(':') != bracketed) return malformed(errc::invalid_host);
  const std::optional<std::uint16_t> port = os::whole_number<std::uint16_t>(text.substr(colon + 1));
  if (!port) return malformed(errc::invalid_port);
  const std::optional<address> literal = ip_address(host, *port);
  if (!literal && !host.empty() && !is_name(host)) return malformed(errc::invalid_host);
  return endpoint{.host = host, .port = *port, .literal = literal};
}

result<address> address::parse(std::string_view text) {
  const result<endpoint> parts = endpoint::parse(text);
  if (!parts) return std::unexpected{parts.error()};
  if (!parts->literal) return malformed(errc::invalid_host);
  return *parts->literal;
}

result<address> address::unix_path(std::string_view path) noexcept {
  sockaddr_un native{.sun_family = AF_UNIX, .sun_path = {}};
  if (path.empty() || path.size() >= sizeof native.sun_path || path.contains('\0')) {
    return malformed(errc::invalid_socket_path);
  }
  path.copy(native.sun_path, path.size());
  if (path.starts_with('@')) native.sun_path[0] = '\0';
  return address_of(native, path_offset + static_cast<socklen_t>(path.size()));
}

// Equal addresses must have equal bytes, so whatever has several spellings is given one.
address address::from_native(const sockaddr* native, socklen_t size) noexcept {
  address made;
  const auto keep = [&made](const void* bytes, std::size_t count) {
    std::memcpy(made.bytes_.data(), bytes, count);
    made.size_ = static_cast<socklen_t>(count);
  };
  const int kind = size >= sizeof(sa_family_t) ? copy_as<sa_family_t>(native) : AF_UNSPEC;
  if (kind == AF_INET && size >= sizeof(sockaddr_in)) {
    keep(native, offsetof(sockaddr_in, sin_zero));
    made.size_ = sizeof(sockaddr_in);
  } else if (kind == AF_INET6 && size >= sizeof(sockaddr_in6)) {
    auto v6 = copy_as<sockaddr_in6>(native);
    v6.sin6_flowinfo = 0;
    if (IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr)) {
      const auto ip = copy_as<in_addr>(&v6.sin6_addr.s6_addr[12]);
      const sockaddr_in v4{.sin_family = AF_INET, .sin_port = v6.sin6_port, .sin_addr = ip, .sin_zero = {}};
      keep(&v4, sizeof v4);
    } else {
      keep(&v6, sizeof v6);
    }
  } else if (kind == AF_UNIX) {
    const std::string_view path{reinterpret_cast<const char*>(native) + path_offset,
                                std::min<std::size_t>(size, sizeof(sockaddr_un)) - path_offset};
    keep(native, path_offset + (path.starts_with('\0') ? path : path.substr(0, path.find('\0'))).size());
  }
  return made;
}

family address::family() const noexcept {
  switch (copy_as<sa_family_t>(native())) {
    case AF_INET: return family::ipv4;
    case AF_INET6: return family::ipv6;
    case AF_UNIX: return family::unix_domain;
    default: return family::none;
  }
}

std::string address::host() const {
  if (family() == family::none) return {};
  if (family() == family::ipv4) {
    const auto v4 = copy_as<sockaddr_in>(native());
    return text_of(AF_INET, &v4.sin_addr);
  }
  if (family() == family::ipv6) {
    const auto v6 = copy_as<sockaddr_in6>(native());
    std::string text = text_of(AF_INET6, &v6.sin6_addr);
    if (v6.sin6_scope_id != 0) text.append("%").append(zone_name(v6.sin6_scope_id));
    return text;
  }
  std::string path{bytes_.begin() + path_offset, bytes_.begin() + size_};
  if (path.starts_with('\0')) path.front() = '@';
  return path;
}

std::uint16_t address::port() const noexcept {
  static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
  return family() == family::ipv4 || family() == family::ipv6 ? ntohs(copy_as<sockaddr_in>(native()).sin_port) : 0;
}

std::string address::to_string() const {
  if (family() == family::ipv4) return host().append(":").append(std::to_string(port()));
  if (family() == family::ipv6) return std::string{"["}.append(host()).append("]:").append(std::to_string(port()));
  return host();
}

std::ostream& operator<<(std::ostream& stream, const address& shown) { return stream << shown.to_string(); }

}  // namespace weft::net
