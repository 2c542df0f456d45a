// The category of HTTP errors.
#include <weft/http/error.hpp>

#include <string>

#include "os/immortal.hpp"

namespace weft::http {
namespace {

class category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft::http"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::bad_start_line: return "the message's first line is not HTTP/1.x";
      case errc::bad_header: return "a header field is malformed";
      case errc::bad_chunk: return "a chunk of the body is malformed";
      case errc::bad_host: return "the request needs exactly one valid Host header";
      case errc::bad_target: return "the request's target is malformed";
      case errc::ambiguous_framing: return "Content-Length and Transfer-Encoding do not give the body one length";
      case errc::unsupported_encoding: return "the only supported Transfer-Encoding is chunked";
      case errc::unsupported_version: return "only HTTP/1.0 and HTTP/1.1 are supported";
      case errc::unsupported_expectation: return "the only supported Expect is 100-continue";
      case errc::truncated: return "the connection ended in the middle of a message";
      case errc::header_too_large: return "the header is larger than the limit";
      case errc::body_too_large: return "the body is larger than the limit";
      case errc::bad_url: return "the URL has a control character, or a backslash or a bad escape before its path";
      case errc::unsupported_scheme: return "the URL must start with http:// or https://";
      case errc::bad_method: return "the request's method is not an HTTP token, or is CONNECT";
      case errc::bad_redirect: return "a redirect's Location is not a valid http or https URL";
      case errc::too_many_redirects: return "there were more redirects than max_redirects allows";
      case errc::too_many_interim_responses: return "the server sent too many 1xx responses";
      case errc::end_of_stream: return "the peer closed the connection without sending a message";
      case errc::too_many_connections: return "the server has too many connections";
      case errc::length_mismatch: return "the body does not have the length that its header gives";
    }
    return "unknown HTTP error";
  }

  [[nodiscard]] std::error_condition default_error_condition(int code) const noexcept override {
    const auto cause = static_cast<errc>(code);
    if (cause >= errc::bad_start_line && cause <= errc::truncated) return std::errc::bad_message;
    if (cause == errc::header_too_large || cause == errc::body_too_large) return std::errc::message_size;
    return {code, *this};
  }
};

}  // namespace

const std::error_category& error_category() noexcept {
  // Never destroyed: goroutines may still run while static objects are.
  static constinit const os::immortal<category> only;
  return only.instance;
}

}  // namespace weft::http
