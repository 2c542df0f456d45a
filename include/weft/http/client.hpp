// An HTTP/1.1 client, plain and over TLS, that keeps connections for reuse.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <weft/context.hpp>
#include <weft/detail/count.hpp>
#include <weft/http/body.hpp>
#include <weft/http/error.hpp>
#include <weft/http/headers.hpp>
#include <weft/http/url.hpp>
#include <weft/io.hpp>
#include <weft/time_limit.hpp>
#include <weft/tls/config.hpp>

namespace weft::http {

class client_exchange;
class connection_pool;

// A time-out that runs out gives std::errc::timed_out. To bound a whole request, give it a context with a deadline.
struct client_options {
  // For getting a connection: waiting for a free one, the name look-up, connecting, and the TLS handshake.
  time_limit connect_timeout = std::chrono::seconds{30};
  // From the end of the request to the end of the response's header.
  time_limit header_timeout = std::chrono::seconds{60};
  // For one read of a response's body, or for writing 64 KiB of a request.
  time_limit stall_timeout = std::chrono::seconds{60};
  // An unused connection is closed after this long.
  time_limit idle_timeout = std::chrono::seconds{90};

  // A host is a scheme, a name and a port. With this many connections to one, further requests wait in order.
  detail::byte_count max_connections_per_host = 1024;
  // How many unused connections are kept; 0 turns reuse off.
  detail::byte_count max_idle_per_host = 128;
  detail::byte_count max_idle = 512;

  detail::byte_count max_header_bytes = 256 << 10;
  // The most that a response's read_all() collects. A body that is read piece by piece may have any size.
  detail::byte_count max_read_all_bytes = 64 << 20;
  // One more gives errc::too_many_redirects. With 0, a redirect is returned like any other response.
  detail::byte_count max_redirects = 10;

  tls::client_config tls{};
};

struct client_request {
  std::string method = "GET";
  std::string url{};
  // Host and User-Agent are added unless they are here. Content-Length and Transfer-Encoding always follow the body.
  http::headers headers{};
  std::string body{};
  // A body that is sent as it is read, in place of `body`: a streamed_body, or that of a server's request or of
  // another response. Another goroutine reads it, until send() fails or the response has ended or is closed.
  body_reader* stream = nullptr;
  bool follow_redirects = true;
};

// Makes a request's body of any reader, such as a file. With a `size` the reader must give just that many bytes;
// without one the body is sent in chunks. The reader must outlive this.
template <io::reader Source>
class streamed_body final : public body_reader {
 public:
  explicit streamed_body(Source& source, std::optional<std::uint64_t> size = std::nullopt) noexcept
      : source_(source), size_(size) {}

  [[nodiscard]] std::optional<std::uint64_t> size() const noexcept override { return size_; }

 private:
  [[nodiscard]] result<std::size_t> read_some(const context& ctx, mutable_buffer buffer) override {
    const std::span<char> room{reinterpret_cast<char*>(buffer.data()), buffer.size()};
    if constexpr (io::reader<Source, context>) {
      return source_.read(ctx, room);
    } else {
      return source_.read(room);
    }
  }

  Source& source_;
  std::optional<std::uint64_t> size_;
};

// A response whose header has come. Move-only, and for one goroutine at a time; it may outlive its client. Its
// connection is free for another request once the body has been read to its end. Calls on one that was moved from
// throw usage_error.
class response {
 public:
  response(response&&) noexcept;
  response& operator=(response&&) noexcept;
  // Does as close().
  ~response();

  [[nodiscard]] int status() const;
  [[nodiscard]] const std::string& reason() const;
  [[nodiscard]] const http::headers& headers() const;
  // Empty until the body has been read to its end.
  [[nodiscard]] const http::headers& trailers() const;
  // Where it came from, after any redirects.
  [[nodiscard]] const http::url& url() const;

  // Its reads also end when the request's context does.
  [[nodiscard]] body_reader& body() const;

  // Gives up the rest of the body, and the connection too unless all of the body has arrived. Later reads fail with
  // weft::errc::closed. It waits only if the request's body is still being sent, until that has stopped.
  void close() const;

 private:
  friend class client;

  explicit response(std::unique_ptr<client_exchange> exchange) noexcept;
  [[nodiscard]] client_exchange& exchange() const;

  std::unique_ptr<client_exchange> exchange_;
};

// A copyable handle, which any number of goroutines may use at once. Copies share their connections, which close when
// the last copy and the last response are gone.
class client {
 public:
  client() : client{client_options{}} {}
  // Throws usage_error if max_connections_per_host is 0.
  explicit client(const client_options& options);
  client(const client&) noexcept = default;
  client& operator=(const client&) noexcept = default;
  ~client() = default;

  // Sends the request, follows redirects, and waits for the header of the final response, whatever its status.
  // If a reused connection turns out to be dead before any answer, an idempotent request without a stream is sent
  // once more, on a new one. Fails as url::parse, net::dial and the TLS handshake do, with an http::errc, or as `ctx`
  // ends. Throws usage_error if the request has both a body and a stream.
  [[nodiscard]] result<response> send(client_request request) const { return send({}, std::move(request)); }
  [[nodiscard]] result<response> send(const context& ctx, client_request request) const {
    bool sent = false;
    return send(ctx, std::move(request), sent);
  }
  // `sent` is set to false only if no server got any of the request and its stream is untouched, so that it is safe to
  // send elsewhere.
  [[nodiscard]] result<response> send(const context& ctx, client_request request, bool& sent) const;

  // These are short for send().
  [[nodiscard]] result<response> get(std::string_view url) const { return get({}, url); }
  [[nodiscard]] result<response> get(const context& ctx, std::string_view url) const;
  [[nodiscard]] result<response> head(std::string_view url) const { return head({}, url); }
  [[nodiscard]] result<response> head(const context& ctx, std::string_view url) const;
  [[nodiscard]] result<response> post(std::string_view url, std::string_view content_type, std::string body) const {
    return post({}, url, content_type, std::move(body));
  }
  [[nodiscard]] result<response> post(const context& ctx, std::string_view url, std::string_view content_type,
                                      std::string body) const;

  // Closes the connections that are not in use.
  void close_idle_connections() const;

 private:
  friend class upstream;

  // `answered` says that the first server has answered, if only with a redirect.
  [[nodiscard]] result<response> send(const context& ctx, client_request request, bool& sent, bool& answered) const;

  std::shared_ptr<connection_pool> pool_;
};

}  // namespace weft::http
