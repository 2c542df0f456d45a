// A request, as a server's handler sees it.
#pragma once

#include <string_view>

#include <weft/context.hpp>
#include <weft/http/body.hpp>
#include <weft/http/headers.hpp>
#include <weft/http/query.hpp>
#include <weft/net/address.hpp>

namespace weft::tls {
class conn;
}

namespace weft::http {

// It belongs to the server. It and every view that it gives are valid until the handler returns, and until then any
// goroutine may use it. Only reading the body waits for the client.
class request {
 public:
  request(const request&) = delete;
  request& operator=(const request&) = delete;

  [[nodiscard]] std::string_view method() const noexcept { return method_; }
  // The path and the query as they were sent: "/users/a%20b?page=2".
  [[nodiscard]] std::string_view target() const noexcept { return target_; }
  // Percent-decoded: "/users/a b". It starts with a slash, but for the "*" of OPTIONS.
  [[nodiscard]] std::string_view path() const noexcept { return path_; }
  [[nodiscard]] std::string_view raw_path() const noexcept { return raw_path_; }
  // What follows the '?', as it was sent.
  [[nodiscard]] std::string_view raw_query() const noexcept { return raw_query_; }
  // The same, decoded by the first call.
  [[nodiscard]] virtual const http::query& query() const = 0;
  // "HTTP/1.1" or "HTTP/1.0".
  [[nodiscard]] std::string_view version() const noexcept { return version_; }

  // The pattern that a router matched, without its method: "/users/{id}". Empty if none did.
  [[nodiscard]] std::string_view route() const noexcept { return route_; }
  // The decoded text that {name} or {name...} matched. Empty if the route has no such parameter.
  [[nodiscard]] std::string_view param(std::string_view name) const noexcept;

  // The host that the client asked for, with its port if it gave one. Empty only if the client sent none.
  [[nodiscard]] std::string_view host() const noexcept { return host_; }
  // Middleware may change them.
  [[nodiscard]] http::headers& headers() noexcept { return *headers_; }
  [[nodiscard]] const http::headers& headers() const noexcept { return *headers_; }

  // The first read sends "100 Continue" if the client waits for that. If a read fails by the client's fault, the
  // server answers 400, 408 or 413 in place of the handler's response, unless a part of that has been sent.
  [[nodiscard]] virtual body_reader& body() noexcept = 0;
  // Empty until the body has been read to its end.
  [[nodiscard]] virtual const http::headers& trailers() const noexcept = 0;

  // Ends when the client closes or half-closes the connection, when the server closes it, or when the handler returns.
  // A graceful shutdown does not end it. The first call makes it, so a handler that never asks pays nothing.
  [[nodiscard]] virtual weft::context context() const = 0;
  // For middleware that adds a value or a deadline: context() returns `child`, made from context(), from now on.
  virtual void set_context(weft::context child) = 0;

  [[nodiscard]] virtual const net::address& remote_address() const noexcept = 0;
  // The connection, for its info(); null if it is plain. Do not read or write it.
  [[nodiscard]] virtual const weft::tls::conn* tls() const noexcept = 0;

 protected:
  request() noexcept = default;
  ~request() = default;

  std::string_view method_;
  std::string_view target_;
  std::string_view path_;
  std::string_view raw_path_;
  std::string_view raw_query_;
  std::string_view version_;
  std::string_view host_;
  std::string_view route_;
  http::headers* headers_ = nullptr;

 private:
  friend class router;
};

}  // namespace weft::http
