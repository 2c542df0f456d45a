// The reverse proxy. A response's head is copied only once its first bytes, if they are announced, have come, and each
// piece but the last is flushed. So until the head is sent the writer is untouched, and can still take a 502.
#include <weft/http/proxy.hpp>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include <weft/http/status.hpp>

#include "client_upload.hpp"
#include "text.hpp"

namespace weft::http {
namespace {

constexpr std::uint64_t relayed_piece = 32 << 10;
constexpr int client_left = 499;

bool describes_client(std::string_view name) noexcept {
  constexpr std::string_view prefix = "X-Forwarded-";
  return equal_ignoring_case(name.substr(0, prefix.size()), prefix) || equal_ignoring_case(name, "Forwarded") ||
         equal_ignoring_case(name, "X-Real-IP");
}

headers forwarded_fields(const request& in, const proxy_options& options) {
  headers end_to_end = in.headers();
  end_to_end.erase_hop_by_hop();
  headers fields;
  std::string chain;
  for (const auto [name, value] : end_to_end) {
    if (equal_ignoring_case(name, "Host") || (!options.trust_forwarded && describes_client(name))) continue;
    if (!equal_ignoring_case(name, "X-Forwarded-For")) {
      fields.add(name, value);
    } else if (!value.empty()) {
      chain.append(value).append(", ");
    }
  }
  const net::address& client = in.remote_address();
  const bool has_ip = client.family() == net::family::ipv4 || client.family() == net::family::ipv6;
  fields.add("X-Forwarded-For", chain + (has_ip ? client.host() : "unknown"));
  if (!fields.contains("X-Forwarded-Proto")) fields.add("X-Forwarded-Proto", in.tls() != nullptr ? "https" : "http");
  if (in.host().empty()) return fields;
  if (!fields.contains("X-Forwarded-Host")) fields.add("X-Forwarded-Host", in.host());
  if (options.keep_host) fields.add("Host", in.host());
  return fields;
}

result<response> ask(upstream& backends, request& in, const proxy_options& options) {
  // To the server, and so to its router, a '#' is a part of the path or the query. In a URL it would cut them short.
  client_request outgoing{.method = std::string{in.method()},
                          .url = replaced(in.target(), '#', "%23"),
                          .headers = forwarded_fields(in, options),
                          .follow_redirects = false};
  // With Expect, the back end decides whether the client is to send its body at all.
  if (in.body().size().value_or(UINT64_MAX) > upload_piece || outgoing.headers.contains("Expect")) {
    outgoing.stream = &in.body();
  } else {
    result<std::string> body = in.body().read_all(in.context());
    if (!body) return std::unexpected{body.error()};
    outgoing.body = std::move(*body);
  }
  return backends.send(in.context(), std::move(outgoing));
}

void copy_head(const response& answer, response_writer& out) {
  headers fields = answer.headers();
  fields.erase_hop_by_hop();
  out.set_status(answer.status());
  for (const auto [name, value] : fields) out.headers().add(name, value);
}

// Fails only as the answer does: the server deals with a write that fails.
result<void> relay(const response& answer, response_writer& out) {
  // No upgrade was asked for.
  if (answer.status() < 200) return std::unexpected{make_error_code(errc::bad_start_line)};
  const std::optional<std::uint64_t> size = answer.body().size();
  const std::size_t room = std::min(size.value_or(relayed_piece), relayed_piece);
  const auto buffer = std::make_unique_for_overwrite<char[]>(room);
  if (!size) {
    // A stream of events may be silent for long.
    copy_head(answer, out);
    if (!out.flush()) return {};
  }
  for (std::uint64_t total = 0;;) {
    const result<std::size_t> count = answer.body().read({buffer.get(), room});
    if (!count) return std::unexpected{count.error()};
    if (size && total == 0) copy_head(answer, out);
    if (!out.write({buffer.get(), *count})) return {};
    total += *count;
    if (*count == 0 || total == size) break;
    if (!out.flush()) return {};
  }
  if (!answer.trailers().empty()) out.trailers() = answer.trailers();
  return {};
}

int status_for(std::error_code error) noexcept {
  if (error == std::errc::operation_canceled) return client_left;
  if (error == errc::bad_url || error == errc::bad_method || error == errc::bad_host) return 400;
  return error == std::errc::timed_out ? 504 : 502;
}

// Returns whether the fault is the back ends'.
bool give_up(response_writer& out, std::error_code error) {
  const int status = status_for(error);
  if (out.is_head_sent()) {
    out.abort();
    return status >= 500;
  }
  static_cast<void>(out.send_text(status, std::to_string(status).append(" ").append(status_text(status)) + '\n'));
  if (status == client_left) out.abort();
  // If the request's body failed, the server has put a status of its own in its place.
  return out.status() >= 500;
}

}  // namespace

handler reverse_proxy(upstream& backends, proxy_options options) {
  return [&backends, options = std::move(options)](request& in, response_writer& out) {
    const result<response> answer = ask(backends, in, options);
    const result<void> relayed = answer ? relay(*answer, out) : std::unexpected{answer.error()};
    if (!relayed && give_up(out, relayed.error()) && options.on_error) options.on_error(in, relayed.error());
  };
}

}  // namespace weft::http
