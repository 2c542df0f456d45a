// The rules for a client's request: what is refused, what is added, and what does not follow a redirect.
#include "client_message.hpp"

#include <algorithm>
#include <array>

#include "framing.hpp"
#include "text.hpp"

namespace weft::http {
namespace {

using namespace std::string_view_literals;

constexpr std::array idempotent_methods{"GET"sv, "HEAD"sv, "OPTIONS"sv, "TRACE"sv, "PUT"sv, "DELETE"sv};
// Servers expect a Content-Length with these, even one of 0.
constexpr std::array body_methods{"POST"sv, "PUT"sv, "PATCH"sv};
constexpr std::array origin_fields{"Authorization"sv, "Proxy-Authorization"sv, "Cookie"sv, "Cookie2"sv, "Host"sv};
constexpr std::array body_fields{"Content-Type"sv, "Content-Encoding"sv, "Content-Language"sv, "Content-Location"sv,
                                 "Expect"sv};
constexpr character_set sendable_in_host{"-._~:[]"};

bool is_among(std::string_view name, std::span<const std::string_view> names) noexcept {
  return std::ranges::find(names, name) != names.end();
}

bool keeps_method(int status) noexcept { return status == 307 || status == 308; }

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  unsigned bits = 0;
  unsigned held = 0;
  for (const char byte : bytes) {
    bits = bits << 8U | static_cast<unsigned char>(byte);
    for (held += 8; held >= 6; held -= 6) text += digits[bits >> (held - 6) & 63U];
  }
  if (held != 0) text += digits[bits << (6 - held) & 63U];
  return text.append((4 - text.size() % 4) % 4, '=');
}

void add_credentials(headers& fields, const url& where) {
  if (!where.credentials() || fields.contains("Authorization")) return;
  fields.add("Authorization", "Basic " + base64(*where.credentials()));
}

}  // namespace

result<client_message> client_message::make(client_request request) {
  if (request.stream != nullptr && !request.body.empty()) {
    throw usage_error{"weft: a request has either a body or a stream; set only one of them"};
  }
  if (!is_token(request.method) || request.method == "CONNECT") {
    return std::unexpected{make_error_code(errc::bad_method)};
  }
  result<url> where = url::parse(request.url);
  if (!where) return std::unexpected{where.error()};

  headers& fields = request.headers;
  if (const std::optional<std::string_view> host = fields.find("Host")) {
    if (host->empty() || !sendable_in_host.has_all(*host) || fields.get_all("Host").size() != 1) {
      return std::unexpected{make_error_code(errc::bad_host)};
    }
  }
  fields.erase("Content-Length");
  fields.erase("Transfer-Encoding");
  add_credentials(fields, *where);
  return client_message{std::move(request), std::move(*where)};
}

std::optional<std::uint64_t> client_message::body_size() const noexcept {
  return request.stream != nullptr ? request.stream->size() : request.body.size();
}

std::string client_message::head() const {
  constexpr std::size_t usual_additions = 128;
  std::string text;
  text.reserve(where.target().size() + request.headers.text().size() + usual_additions);
  text.append(request.method).append(" ").append(where.target()).append(" HTTP/1.1\r\n");
  if (!request.headers.contains("Host")) text.append("Host: ").append(where.authority()).append(line_end);
  if (!request.headers.contains("User-Agent")) text += "User-Agent: weft\r\n";
  text += request.headers.text();
  if (const std::optional<std::uint64_t> size = body_size(); !size) {
    text += chunked_field;
  } else if (*size != 0 || is_among(request.method, body_methods)) {
    append_content_length(text, *size);
  }
  text += line_end;
  return text;
}

bool client_message::is_repeatable() const noexcept {
  if (request.stream != nullptr && body_size() != 0) return false;
  return is_among(request.method, idempotent_methods) || request.headers.contains("Idempotency-Key") ||
         request.headers.contains("X-Idempotency-Key");
}

bool client_message::can_follow(int status) const noexcept {
  if (!request.follow_redirects) return false;
  if (keeps_method(status)) return request.stream == nullptr || body_size() == 0;
  return status >= 301 && status <= 303;
}

void client_message::redirect(int status, url next) {
  if (!keeps_method(status)) {
    if (request.method != "HEAD") request.method = "GET";
    request.body.clear();
    request.stream = nullptr;
    for (const std::string_view name : body_fields) request.headers.erase(name);
  }
  if (!next.same_origin(where)) {
    for (const std::string_view name : origin_fields) request.headers.erase(name);
  }
  if (where.is_secure() && !next.is_secure()) request.headers.erase("Referer");
  where = std::move(next);
  add_credentials(request.headers, where);
}

}  // namespace weft::http
