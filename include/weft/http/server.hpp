// An HTTP/1.1 server, plain or over TLS.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include <weft/context.hpp>
#include <weft/detail/count.hpp>
#include <weft/http/handler.hpp>
#include <weft/net/stream.hpp>
#include <weft/time_limit.hpp>
#include <weft/tls/config.hpp>

namespace weft::http {

class server_state;

// One response, for an access log or for metrics. It is valid during the observer's call.
struct exchange_report {
  // Null if the request was refused before any handler saw it.
  const http::request* request = nullptr;
  const net::address& remote_address;
  int status = 0;
  std::uint64_t body_size = 0;
  // From the end of the request's head until the handler returned.
  std::chrono::nanoseconds duration{};
  // Why the server refused the request, or why the response was cut short.
  std::error_code error{};
};

// Every limit must be positive, but for max_body_bytes and drain_grace, which may be 0.
struct server_options {
  // The request line and the fields together. Past it: 431.
  detail::byte_count max_header_bytes = 64 << 10;
  // Past it: 413.
  detail::byte_count max_body_bytes = 16 << 20;
  // Past it: 503.
  detail::byte_count max_connections = 20'000;

  // For a whole head from its first byte on (408), for a TLS handshake, and for a new connection's first byte.
  time_limit header_timeout = std::chrono::seconds{10};
  // For each read of a request's body. Past it: 408.
  time_limit body_timeout = std::chrono::seconds{30};
  // For the client to take each 256 KiB of a response. Past it the connection is reset.
  time_limit write_timeout = std::chrono::seconds{30};
  // Between requests. Past it the connection is closed.
  time_limit idle_timeout = std::chrono::minutes{2};
  // In a shutdown, a connection stays open until it has been idle this long, as a request may be on its way.
  time_limit drain_grace = std::chrono::milliseconds{500};

  // If set, every connection speaks TLS.
  std::optional<weft::tls::server_config> tls{};
  // The parent of each request's context.
  context base_context{};

  // These two are called from many goroutines at once.
  // Called for every response, the server's own refusals included, just before its last bytes are sent.
  std::function<void(const exchange_report&)> observer{};
  // Takes one line, without its end, for each exception and failed handshake. By default they go to standard error.
  std::function<void(std::string_view)> log{};

  // The label `server` of weft_http_requests_total and weft_http_request_duration_seconds, which count every response
  // by its `code` and the router's `route`.
  std::string name{};
};

// It serves on goroutines of its own. Move-only; several goroutines may use it at once. Calls on one that was moved
// from throw usage_error.
class server {
 public:
  // Throws usage_error if a limit is 0 that may not be.
  explicit server(const handler& serve, server_options options = {});
  server(server&& other) noexcept;
  server& operator=(server&& other) noexcept;
  // Calls close(), and waits until every handler has returned, unless the process is exiting. So never destroy it from
  // a handler.
  ~server();

  // Starts to accept connections on "host:port", and returns. It may be called for several addresses. It waits and
  // fails as net::listen does, and with weft::errc::closed once a shutdown has begun.
  [[nodiscard]] result<void> listen(const context& ctx, std::string_view host_and_port);
  [[nodiscard]] result<void> listen(std::string_view host_and_port) { return listen({}, host_and_port); }

  // These take over a listener, or one connected stream, and return at once. After a shutdown they close it.
  void serve(net::tcp_listener listener);
  void serve(net::unix_listener listener);
  void serve_connection(net::stream_conn connection);

  // Of the first listener; empty and 0 if there has been none.
  [[nodiscard]] net::address local_address() const;
  [[nodiscard]] std::uint16_t port() const { return local_address().port(); }
  [[nodiscard]] std::size_t connection_count() const;

  // Stops accepting, once the connections that are queued have been taken. Requests in flight are finished, with
  // "Connection: close", and idle connections are closed. Waits until none is left. If the context ends or the time
  // runs out first, it calls close() and fails with that cause.
  result<void> shutdown(const context& ctx = {});
  result<void> shutdown(time_limit grace) { return shutdown(with_timeout({}, grace.length())); }

  // Closes the listeners and all connections, which ends the requests' contexts. Does not wait for handlers.
  void close();

  // Waits until shutdown() or close() has been called and every handler has returned.
  void wait() const { static_cast<void>(wait({})); }
  [[nodiscard]] result<void> wait(const context& ctx) const;

 private:
  [[nodiscard]] server_state& state() const;

  std::unique_ptr<server_state> state_;
};

// A server that listens on "host:port" already. It waits and fails as server::listen does.
[[nodiscard]] result<server> serve(const context& ctx, std::string_view host_and_port, const handler& respond,
                                   server_options options = {});
[[nodiscard]] result<server> serve(std::string_view host_and_port, const handler& respond, server_options options = {});

}  // namespace weft::http
