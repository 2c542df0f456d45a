// The URL of an http or https resource. No call waits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <weft/error.hpp>
#include <weft/http/error.hpp>

namespace weft::http {

// Always absolute, and fit for the wire: no part of it can break a request's line or a header.
class url {
 public:
  // Reads "https://user:password@host:8443/path?query#fragment", perhaps between spaces. Bytes that a path or a
  // query may not hold, such as spaces and UTF-8, are percent-encoded. Fails with errc::unsupported_scheme, with
  // errc::bad_url for a control character, or with weft::errc::invalid_host or invalid_port.
  [[nodiscard]] static result<url> parse(std::string_view text);

  // Where a link or a Location header in this resource leads, by RFC 3986. Fails as parse() does.
  [[nodiscard]] result<url> resolve(std::string_view reference) const;

  [[nodiscard]] bool is_secure() const noexcept { return is_secure_; }
  [[nodiscard]] std::string_view scheme() const noexcept { return is_secure_ ? "https" : "http"; }
  // "user:password", decoded. Empty if the URL has none.
  [[nodiscard]] const std::optional<std::string>& credentials() const noexcept { return credentials_; }
  // In lower case. An IPv6 address has no brackets.
  [[nodiscard]] const std::string& host() const noexcept { return host_; }
  // 80 or 443 if the URL names none.
  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  // What net::dial reads.
  [[nodiscard]] std::string host_and_port() const;
  // What the Host header holds: the port is left out if it is the usual one.
  [[nodiscard]] std::string authority() const;

  // These are still percent-encoded. The target is the path, which is at least "/", and any "?query".
  [[nodiscard]] const std::string& target() const noexcept { return target_; }
  [[nodiscard]] std::string_view path() const noexcept;
  [[nodiscard]] std::string_view query() const noexcept;
  [[nodiscard]] const std::string& fragment() const noexcept { return fragment_; }

  // Whether the scheme, the host and the port are the same.
  [[nodiscard]] bool same_origin(const url& other) const noexcept {
    return is_secure_ == other.is_secure_ && port_ == other.port_ && host_ == other.host_;
  }

  // Without the credentials, so that it can be logged.
  [[nodiscard]] std::string to_string() const;

 private:
  url() noexcept = default;

  // Reads what follows the "//".
  [[nodiscard]] static result<url> parse_after_scheme(bool is_secure, std::string_view text);
  [[nodiscard]] result<void> set_authority(std::string_view text);
  // Reads a path, a query and a fragment.
  [[nodiscard]] result<void> set_resource(std::string_view text);
  // `zone_mark` goes before an IPv6 address's zone, which is left out if it is empty.
  [[nodiscard]] std::string written_authority(std::string_view zone_mark, bool always_port) const;

  std::optional<std::string> credentials_;
  std::string host_;
  std::string target_;
  std::string fragment_;
  std::uint16_t port_ = 0;
  bool is_secure_ = false;
};

}  // namespace weft::http
