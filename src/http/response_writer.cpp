// The responses that take one call.
#include <weft/http/response_writer.hpp>

#include <string>

namespace weft::http {

result<void> response_writer::send(int status, std::string_view content_type, const_buffer body) {
  if (body_size() != 0) throw usage_error{"weft: send() is for a whole response, and a part of the body is written"};
  set_status(status);
  if (!content_type.empty()) headers().set("Content-Type", content_type);
  // The server measures a small body by itself, for less.
  constexpr std::size_t small = 1024;
  if (body.size() > small) {
    headers().set("Content-Length", std::to_string(body.size()));
  } else {
    headers().erase("Content-Length");
  }
  return write(body);
}

result<void> response_writer::send_text(int status, std::string_view text) {
  headers().set("X-Content-Type-Options", "nosniff");
  return send(status, "text/plain; charset=utf-8", text);
}

result<void> response_writer::redirect(std::string_view location, int status) {
  headers().set("Location", location);
  return send(status, {}, {});
}

}  // namespace weft::http
