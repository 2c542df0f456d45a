// Moving bytes from a transport through the parser.
#include "message_reader.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include <weft/http/error.hpp>

namespace weft::http {
namespace {

std::span<char> as_chars(mutable_buffer buffer) noexcept {
  return {reinterpret_cast<char*>(buffer.data()), buffer.size()};
}

}  // namespace

message_reader::message_reader(message_kind kind)
    : parser_(parser::make(kind)), bytes_(std::make_unique_for_overwrite<char[]>(usual_capacity)) {}

void message_reader::begin(const message_limits& limits, bool skip_body) {
  parser_->begin(limits, skip_body);
  if (failure_) failure_.clear();
  has_started_ = false;
}

std::unexpected<std::error_code> message_reader::fail(std::error_code error) noexcept {
  failure_ = error;
  return std::unexpected{error};
}

result<std::size_t> message_reader::fill(const context& ctx, const transport& from) {
  const std::size_t held = end_ - begin_;
  if (held == capacity_) {
    auto grown = std::make_unique_for_overwrite<char[]>(2 * capacity_);
    std::memcpy(grown.get(), bytes_.get(), held);
    bytes_ = std::move(grown);
    capacity_ *= 2;
  } else if (begin_ != 0 && held != 0) {
    std::memmove(bytes_.get(), bytes_.get() + begin_, held);
  }
  begin_ = 0;
  end_ = held;
  result<std::size_t> count = from.read(ctx, {bytes_.get() + end_, capacity_ - end_});
  if (count) end_ += *count;
  return count;
}

result<bool> message_reader::parse_head() {
  if (failure_) return std::unexpected{failure_};
  if (begin_ == end_) return false;
  has_started_ = true;
  const result<parser::progress> step = parser_->put(buffered(), {});
  if (!step) return fail(step.error());
  begin_ += step->consumed;
  return parser_->has_head();
}

result<void> message_reader::read_head(const context& ctx, const transport& from) {
  for (;;) {
    const result<bool> is_complete = parse_head();
    if (!is_complete) return std::unexpected{is_complete.error()};
    if (*is_complete) return {};
    const result<std::size_t> count = fill(ctx, from);
    if (!count) return std::unexpected{count.error()};
    if (*count == 0) return fail(has_started_ ? errc::truncated : errc::end_of_stream);
  }
}

result<std::size_t> message_reader::parse_body(mutable_buffer buffer) {
  std::span<char> room = as_chars(buffer);
  // It goes on through the framing after the buffer is full, so that the end is noticed with the last byte.
  while (!failure_ && !is_done() && begin_ != end_) {
    const result<parser::progress> step = parser_->put(buffered(), room);
    if (!step) failure_ = step.error();
    if (!step || step->consumed == 0) break;
    begin_ += step->consumed;
    room = room.subspan(step->produced);
  }
  if (failure_ && room.size() == buffer.size()) return std::unexpected{failure_};
  return buffer.size() - room.size();
}

result<void> message_reader::drop_buffered_body() {
  for (std::array<char, 1024> dropped;;) {
    const result<std::size_t> count = parse_body(dropped);
    if (!count) return std::unexpected{count.error()};
    if (*count == 0) return {};
  }
}

result<std::size_t> message_reader::read_body(const context& ctx, const transport& from, mutable_buffer buffer) {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  for (;;) {
    result<std::size_t> count = parse_body(buffer);
    if (!count || *count != 0 || is_done() || buffer.empty()) return count;
    const std::span<char> direct = as_chars(buffer).first(std::min<std::uint64_t>(buffer.size(), plain_bytes()));
    const bool is_direct = direct.size() >= usual_capacity;
    count = is_direct ? from.read(ctx, direct) : fill(ctx, from);
    if (!count) return count;
    if (*count == 0) {
      if (const result<void> ended = parser_->put_end(); !ended) return fail(ended.error());
    } else if (is_direct) {
      const result<parser::progress> step = parser_->put({direct.data(), *count}, direct);
      return step ? count : fail(step.error());
    }
  }
}

}  // namespace weft::http
