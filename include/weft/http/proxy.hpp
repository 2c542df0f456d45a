// A reverse proxy: a handler that passes requests on to an upstream, and streams the responses back.
#pragma once

#include <functional>
#include <system_error>

#include <weft/http/handler.hpp>
#include <weft/http/upstream.hpp>

namespace weft::http {

struct proxy_options {
  // Back ends get the client's Host in place of their own.
  bool keep_host = false;
  // Whether every client is a proxy that you trust. If so, its address is appended to the X-Forwarded-For that it sent,
  // and its other X-Forwarded-* fields, Forwarded and X-Real-IP are passed on. If not, they are all dropped.
  bool trust_forwarded = false;
  // Told why no back end answered, or why an answer broke off. It is called from many goroutines at once.
  std::function<void(const request&, std::error_code)> on_error{};
};

// A handler that sends each request to `backends`, which must outlive it. The path and the query stay as they came, but
// for bytes that a URL may not hold there, which are percent-encoded. Serve it from a router, which keeps ".." from
// climbing out of a base URL's path.
//
// Hop-by-hop fields are dropped in both directions, and X-Forwarded-For, -Host and -Proto are set. Redirects are passed
// on. Bodies are streamed, but for a request's of at most 64 KiB, which is read first so that it can be sent again.
//
// If no back end answers, the client gets 502, or 504 after a time-out. If an answer breaks off, its connection is
// reset. If it leaves, the back end's request is cancelled, and the status for logs and metrics is 499, as in nginx.
[[nodiscard]] handler reverse_proxy(upstream& backends, proxy_options options = {});

}  // namespace weft::http
