// The client's and the response's public calls, and the loop that follows redirects.
#include <weft/http/client.hpp>

#include "client_exchange.hpp"

namespace weft::http {

response::response(std::unique_ptr<client_exchange> exchange) noexcept : exchange_(std::move(exchange)) {}
response::response(response&&) noexcept = default;
response& response::operator=(response&&) noexcept = default;
response::~response() = default;

client_exchange& response::exchange() const {
  if (!exchange_) throw usage_error{"weft: this HTTP response was moved from"};
  return *exchange_;
}

int response::status() const { return exchange().head.status; }
const std::string& response::reason() const { return exchange().head.reason; }
const headers& response::headers() const { return exchange().head.fields; }
const headers& response::trailers() const { return exchange().head.trailers; }
const url& response::url() const { return exchange().message.where; }
body_reader& response::body() const { return exchange(); }
void response::close() const { exchange().close(); }

client::client(const client_options& options) : pool_(std::make_shared<connection_pool>(options)) {
  if (options.max_connections_per_host == 0) throw usage_error{"weft: max_connections_per_host must be at least 1"};
}

result<response> client::send(const context& ctx, client_request request, bool& sent) const {
  bool answered = false;
  return send(ctx, std::move(request), sent, answered);
}

result<response> client::send(const context& ctx, client_request request, bool& sent, bool& answered) const {
  sent = answered = false;
  result<client_message> first = client_message::make(std::move(request));
  if (!first) return std::unexpected{first.error()};
  const std::size_t max_redirects = pool_->options().max_redirects;
  auto exchange = std::make_unique<client_exchange>(pool_, ctx, std::move(*first));
  client_message& message = exchange->message;

  for (std::size_t redirects = 0;; ++redirects) {
    if (const result<void> performed = exchange->perform(sent); !performed) return std::unexpected{performed.error()};
    answered = true;
    const int status = exchange->head.status;
    const std::string_view location = message.can_follow(status) ? exchange->head.fields.get("Location") : "";
    if (location.empty() || max_redirects == 0) return response{std::move(exchange)};
    if (redirects == max_redirects) return std::unexpected{make_error_code(errc::too_many_redirects)};
    result<url> next = message.where.resolve(location);
    if (!next) return std::unexpected{make_error_code(errc::bad_redirect)};
    exchange->close();
    message.redirect(status, std::move(*next));
  }
}

result<response> client::get(const context& ctx, std::string_view url) const {
  return send(ctx, {.url = std::string{url}});
}

result<response> client::head(const context& ctx, std::string_view url) const {
  return send(ctx, {.method = "HEAD", .url = std::string{url}});
}

result<response> client::post(const context& ctx, std::string_view url, std::string_view content_type,
                              std::string body) const {
  return send(ctx, {.method = "POST",
                    .url = std::string{url},
                    .headers = {{"Content-Type", content_type}},
                    .body = std::move(body)});
}

void client::close_idle_connections() const { pool_->close_idle(time_point::max()); }

}  // namespace weft::http
