// Reads one message after another from a transport: the input buffer and the parser together.
//
// It is tied to no connection while buffered() is empty, so it can be pooled. The buffer grows only for a head or a
// chunk's header that does not fit, so the limit on those bounds it.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include <weft/context.hpp>
#include <weft/net/buffer.hpp>

#include "parser.hpp"
#include "transport.hpp"

namespace weft::http {

class message_reader {
 public:
  static constexpr std::size_t usual_capacity = 16 << 10;

  explicit message_reader(message_kind kind);

  // Starts on the next message. `skip_body` is for the response to a HEAD request.
  void begin(const message_limits& limits, bool skip_body = false);

  // Parses what is buffered, and returns whether the head is complete.
  [[nodiscard]] result<bool> parse_head();
  // Waits for the whole head. If the peer closes: errc::end_of_stream before its first byte, else errc::truncated.
  [[nodiscard]] result<void> read_head(const context& ctx, const transport& from);

  // Waits for at least one byte of the body; 0 is its end. A large read goes straight into `buffer`. Only the
  // transport's errors, such as a time-out, leave the message readable; others are repeated.
  [[nodiscard]] result<std::size_t> read_body(const context& ctx, const transport& from, mutable_buffer buffer);
  // The same from what is buffered alone, so 0 may also mean that more must come.
  [[nodiscard]] result<std::size_t> parse_body(mutable_buffer buffer);
  // Parses as much of the body as is buffered, and drops it.
  [[nodiscard]] result<void> drop_buffered_body();

  // Reads from the transport once, and returns how many bytes that added; 0 is the end of the stream.
  [[nodiscard]] result<std::size_t> fill(const context& ctx, const transport& from);
  // What has been read and not parsed.
  [[nodiscard]] std::string_view buffered() const noexcept { return {bytes_.get() + begin_, end_ - begin_}; }
  void discard(std::size_t count) noexcept { begin_ += count; }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

  [[nodiscard]] message_head& head() noexcept { return parser_->head; }
  [[nodiscard]] const message_head& head() const noexcept { return parser_->head; }
  // Whether any byte of this message has been given to the parser.
  [[nodiscard]] bool has_started() const noexcept { return has_started_; }
  // Whether the body has been read to its end.
  [[nodiscard]] bool is_done() const noexcept { return parser_->is_done(); }
  // So many of the next bytes are known to be body.
  [[nodiscard]] std::uint64_t plain_bytes() const noexcept { return parser_->plain_bytes(); }

 private:
  [[nodiscard]] std::unexpected<std::error_code> fail(std::error_code error) noexcept;

  std::unique_ptr<parser> parser_;
  std::unique_ptr<char[]> bytes_;
  std::size_t capacity_ = usual_capacity;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::error_code failure_;
  bool has_started_ = false;
};

}  // namespace weft::http
