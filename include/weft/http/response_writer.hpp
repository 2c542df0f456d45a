// How a handler answers.
#pragma once

#include <cstdint>
#include <string_view>

#include <weft/context.hpp>
#include <weft/error.hpp>
#include <weft/http/headers.hpp>
#include <weft/net/buffer.hpp>

namespace weft::http {

// An io::writer, for one goroutine at a time, and valid until the handler returns. Middleware that changes a response
// derives from response_filter.
//
// The head is sent when the handler returns or flushes, or when the body outgrows a buffer of 16 KiB. The server adds
// Date, the framing, and "Content-Type: text/plain; charset=utf-8" for a body that has no type. It honours
// Content-Length and "Connection: close" among the headers, and leaves out the body for a HEAD request.
//
// Once a write has failed in the middle, all later ones do, and the connection is closed. So a handler need look at the
// results only to stop early. A call whose context has ended already does nothing.
class response_writer {
 public:
  response_writer(const response_writer&) = delete;
  response_writer& operator=(const response_writer&) = delete;

  // 200 at first. After the handler, middleware reads the status that the client gets.
  [[nodiscard]] virtual int status() const noexcept = 0;
  // Throws usage_error unless it is from 200 to 999, and if the head has been sent.
  virtual void set_status(int status) = 0;
  // Changes have no effect once the head has been sent.
  [[nodiscard]] virtual http::headers& headers() noexcept = 0;
  // Fields that follow a chunked body. If there are any when the head is sent, the body is chunked.
  [[nodiscard]] virtual http::headers& trailers() noexcept = 0;

  // Adds to the body, and waits if that fills the buffer. Fails as the connection does, with std::errc::timed_out if
  // the client has stopped reading, and with errc::length_mismatch past the Content-Length or after a 204 or 304.
  result<void> write(const_buffer data) { return write_body({}, data); }
  result<void> write(const context& ctx, const_buffer data) { return write_body(ctx, data); }

  // Sends the head and what has been written, and waits until the connection has taken them.
  result<void> flush(const context& ctx = {}) { return flush_body(ctx); }

  // A whole response, with its Content-Length. It throws as set_status() does and if there is a body already, and
  // waits and fails as write() does.
  result<void> send(int status, std::string_view content_type, const_buffer body);
  // The same for plain text, which no browser will take for anything else.
  result<void> send_text(int status, std::string_view text);
  // The same for a response that has only a Location.
  result<void> redirect(std::string_view location, int status = 302);

  // Gives up: the connection is closed without the rest, so that the client cannot take a part for the whole.
  virtual void abort() noexcept = 0;

  [[nodiscard]] virtual bool is_head_sent() const noexcept = 0;
  // The bytes of body that have been written.
  [[nodiscard]] virtual std::uint64_t body_size() const noexcept = 0;

 protected:
  response_writer() noexcept = default;
  ~response_writer() = default;

  virtual result<void> write_body(const context& ctx, const_buffer data) = 0;
  virtual result<void> flush_body(const context& ctx) = 0;
};

// Passes every call on to another writer, which must outlive it. Middleware overrides those that it wants to watch or
// change, and gives the filter to `next`.
class response_filter : public response_writer {
 public:
  [[nodiscard]] int status() const noexcept override { return inner_.status(); }
  void set_status(int status) override { inner_.set_status(status); }
  [[nodiscard]] http::headers& headers() noexcept override { return inner_.headers(); }
  [[nodiscard]] http::headers& trailers() noexcept override { return inner_.trailers(); }
  void abort() noexcept override { inner_.abort(); }
  [[nodiscard]] bool is_head_sent() const noexcept override { return inner_.is_head_sent(); }
  [[nodiscard]] std::uint64_t body_size() const noexcept override { return inner_.body_size(); }

 protected:
  explicit response_filter(response_writer& inner) noexcept : inner_(inner) {}
  ~response_filter() = default;

  result<void> write_body(const context& ctx, const_buffer data) override { return inner_.write(ctx, data); }
  result<void> flush_body(const context& ctx) override { return inner_.flush(ctx); }

 private:
  response_writer& inner_;
};

}  // namespace weft::http
