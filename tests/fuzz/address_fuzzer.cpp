// Addresses as text, as Unix paths and as the kernel's structures. It looks up no name and opens no connection.
#include <cstdlib>
#include <string>

#include <weft/net/address.hpp>

#include "fuzz/fuzz.hpp"
#include "net/endpoint.hpp"

namespace weft_test {
namespace {

using weft::net::address;

void check_text(std::string_view text) {
  const weft::result<address> parsed = address::parse(text);
  ensure(address::parse(std::string{" \t"}.append(text).append("\r\n")) == parsed, "spaces around it change nothing");
  if (!parsed) return ensure(parsed.error() == std::errc::invalid_argument, "a refusal is an invalid argument");
  ensure(address::parse(parsed->to_string()) == parsed, "it prints as it is read");
  const std::string port{text.substr(text.rfind(':') + 1)};
  ensure(std::strtoull(port.c_str(), nullptr, 10) == parsed->port(), "the port is the one written");
}

void check_name(std::string_view text) {
  const weft::result<weft::net::endpoint> parts = weft::net::endpoint::parse(text);
  if (!parts || parts->literal) return;
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
  ensure(parts->host.size() <= 254 && parts->host.find_first_not_of(allowed) == std::string_view::npos,
         "only a well-formed name would reach the resolver");
}

void check_path(std::string_view text) {
  const weft::result<address> path = address::unix_path(text);
  ensure(path.has_value() == (!text.empty() && text.size() < 108 && !text.contains('\0')), "a path that fits is taken");
  ensure(!path || path->to_string() == text, "a path prints as it is read");
}

void check_native(std::string_view bytes) {
  const address made =
      address::from_native(reinterpret_cast<const sockaddr*>(bytes.data()), static_cast<socklen_t>(bytes.size()));
  ensure(address::from_native(made.native(), made.native_size()) == made, "an address has one native form");
  const std::string text = made.to_string();
  const bool is_ip = made.family() == weft::net::family::ipv4 || made.family() == weft::net::family::ipv6;
  ensure(!is_ip || address::parse(text) == made, "an IP address from the kernel can be printed and read");
}

}  // namespace

void fuzz(std::string_view input) {
  for (const auto check : {check_text, check_name, check_path, check_native}) check(input);
}

}  // namespace weft_test
