// The ways in which TLS fails.
#pragma once

#include <system_error>
#include <type_traits>

namespace weft::tls {

// The causes that a program may want to tell apart. Rarer ones have other values in the same category, and a message.
enum class errc {
  truncated = 1,  // the connection ended without close_notify, so data may be missing
  not_tls,        // the peer speaks something else, such as plain HTTP
  no_common_version,
  no_common_protocol,  // both sides have ALPN lists, and no name is in both
  invalid_server_name,
  // The peer's certificate was refused.
  unknown_authority,
  name_mismatch,
  certificate_expired,
  certificate_required,  // the client has none, and the server wants one
  // PEM text was refused.
  no_certificate,
  no_private_key,
  key_mismatch,
};

[[nodiscard]] const std::error_category& error_category() noexcept;

[[nodiscard]] inline std::error_code make_error_code(errc code) noexcept {
  return {static_cast<int>(code), error_category()};
}

}  // namespace weft::tls

template <>
struct std::is_error_code_enum<weft::tls::errc> : std::true_type {};
