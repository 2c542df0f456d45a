// The server's side of a response: its head, and the framing of its body. One object serves many in turn.
//
// Invariants: until the head is made, nothing has gone to the output, so the response can still be replaced. wire_
// holds finished bytes that are yet to go there, and body_ those that are yet to be framed.
#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>
#include <optional>
#include <string>

#include <weft/http/response_writer.hpp>

#include "server_output.hpp"
#include "server_request.hpp"

namespace weft::http {

class server_response final : public response_writer {
 public:
  // While `is_draining`, every response closes its connection.
  server_response(server_output& output, const std::atomic<bool>& is_draining) noexcept
      : output_(output), is_draining_(is_draining) {}

  // `in` is null if the request is refused for its head, of which `asked` then has what could be parsed.
  void begin(const message_head& asked, const server_request* in);
  // Before the head is made: drops what the handler has given, for the server's own words.
  void replace(int status, std::string_view detail);
  void close_afterwards() noexcept { keeps_alive_ = false; }

  // Whether the body that has been written agrees with the Content-Length, if that was given.
  [[nodiscard]] bool has_declared_length() const noexcept;
  // Returns the bytes that complete the response. Not after a failure.
  [[nodiscard]] std::string_view finish();

  [[nodiscard]] bool keeps_alive() const noexcept { return keeps_alive_; }
  [[nodiscard]] std::error_code failure() const noexcept { return failure_; }

  [[nodiscard]] int status() const noexcept override;
  void set_status(int status) override;
  [[nodiscard]] http::headers& headers() noexcept override { return headers_; }
  [[nodiscard]] http::headers& trailers() noexcept override { return trailers_; }
  void abort() noexcept override;
  [[nodiscard]] bool is_head_sent() const noexcept override { return framing_ != framing::undecided; }
  [[nodiscard]] std::uint64_t body_size() const noexcept override { return body_size_; }

 private:
  enum class framing : std::uint8_t { undecided, no_body, length, chunks, until_close };

  result<void> write_body(const context& ctx, const_buffer data) override;
  result<void> flush_body(const context& ctx) override;

  [[nodiscard]] bool status_allows_body() const noexcept { return status_ != 204 && status_ != 304; }
  [[nodiscard]] std::optional<std::uint64_t> declared_length() const noexcept;
  [[nodiscard]] result<void> send_with(const context& ctx, const_buffer data);
  [[nodiscard]] result<void> fail(std::error_code cause) noexcept;
  void make_head(bool is_body_complete);
  void append_status_line();
  void append_framing(bool is_body_complete);
  void append_date();
  void frame_body(std::size_t more);

  server_output& output_;
  const std::atomic<bool>& is_draining_;
  const server_request* request_ = nullptr;
  http::headers headers_;
  http::headers trailers_;
  std::string body_;
  std::string wire_;
  std::uint64_t body_size_ = 0;
  std::optional<std::uint64_t> sent_length_;
  std::error_code failure_;
  int status_ = 200;
  framing framing_ = framing::undecided;
  bool is_1_1_ = true;
  bool is_for_head_ = false;
  bool may_owe_continue_ = false;
  bool keeps_alive_ = false;

  // These two lines seldom change from one response to the next.
  int line_status_ = 0;
  std::string status_line_;
  std::time_t date_second_ = -1;
  std::string date_line_;
};

}  // namespace weft::http
