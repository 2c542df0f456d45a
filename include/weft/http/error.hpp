// Why an HTTP message could not be read or written.
#pragma once

#include <system_error>
#include <type_traits>

namespace weft::http {

enum class errc {
  // The peer broke the protocol. These also equal std::errc::bad_message.
  bad_start_line = 1,
  bad_header,
  bad_chunk,
  bad_host,
  bad_target,
  ambiguous_framing,
  unsupported_encoding,
  unsupported_version,
  unsupported_expectation,
  truncated,
  // Past a limit. These also equal std::errc::message_size.
  header_too_large,
  body_too_large,
  // The peer closed the connection before the first byte of a message.
  end_of_stream,
  // A client cannot make the request.
  bad_url,
  unsupported_scheme,
  bad_method,
  // A client gave up on what a server told it.
  bad_redirect,
  too_many_redirects,
  too_many_interim_responses,
  // A body is longer or shorter than its Content-Length, or its status allows none.
  length_mismatch,
  // The server has as many connections as it allows.
  too_many_connections,
};

[[nodiscard]] const std::error_category& error_category() noexcept;

[[nodiscard]] inline std::error_code make_error_code(errc code) noexcept {
  return {static_cast<int>(code), error_category()};
}

}  // namespace weft::http

template <>
struct std::is_error_code_enum<weft::http::errc> : std::true_type {};
