// Streams of bytes: what sockets, files and pipes have in common, and what is built on that alone.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <weft/context.hpp>
#include <weft/detail/count.hpp>
#include <weft/error.hpp>
#include <weft/net/buffer.hpp>

namespace weft::io {

// read() waits for at least one byte and returns how many it stored; 0 is the end of the stream.
// reader<R, context> asks for the form that takes a context first.
template <class R, class... Context>
concept reader = requires(R& stream, std::span<char> buffer, const Context&... ctx) {
  { stream.read(ctx..., buffer) } -> std::convertible_to<result<std::size_t>>;
};

// write() writes all of the bytes, or fails. writer<W, context> asks for the form that takes a context first.
template <class W, class... Context>
concept writer = requires(W& stream, std::string_view bytes, const Context&... ctx) {
  { stream.write(ctx..., bytes) } -> std::convertible_to<result<void>>;
};

}  // namespace weft::io

// In this file `ctx...` is one context or none, so that a stream without context forms serves the plain calls.
namespace weft::detail {

template <class... Context>
[[nodiscard]] std::error_code first_error(const Context&... ctx) noexcept {
  std::error_code error;
  static_cast<void>(((error = ctx.err()) || ...));
  return error;
}

template <class W, class R, class... Context>
[[nodiscard]] result<std::uint64_t> copy_stream(W& to, R& from, const Context&... ctx) {
  constexpr std::size_t chunk = 32 << 10;  // on the heap: the smallest stack is smaller
  const auto buffer = std::make_unique_for_overwrite<char[]>(chunk);
  for (std::uint64_t total = 0;;) {
    const result<std::size_t> count = from.read(ctx..., std::span<char>{buffer.get(), chunk});
    if (!count) return std::unexpected{count.error()};
    if (*count == 0) return total;
    const result<void> written = to.write(ctx..., std::string_view{buffer.get(), *count});
    if (!written) return std::unexpected{written.error()};
    total += *count;
  }
}

template <class R, class... Context>
[[nodiscard]] result<std::string> read_whole_stream(R& from, std::size_t limit, const Context&... ctx) {
  struct bounded_text {
    result<void> write(const Context&... /*ctx*/, std::string_view bytes) {
      if (bytes.size() > most - text.size()) return std::unexpected{std::make_error_code(std::errc::message_size)};
      text += bytes;
      return {};
    }

    std::size_t most;
    std::string text;
  } sink{limit, {}};
  if (const result<std::uint64_t> copied = copy_stream(sink, from, ctx...); !copied) {
    return std::unexpected{copied.error()};
  }
  return std::move(sink.text);
}

}  // namespace weft::detail

namespace weft::io {

// Writes all that `from` has, up to its end, and returns the number of bytes. After an error, some bytes may have
// been read and not written.
template <writer W, reader R>
[[nodiscard]] result<std::uint64_t> copy(W& to, R& from) {
  return detail::copy_stream(to, from);
}

template <writer<context> W, reader<context> R>
[[nodiscard]] result<std::uint64_t> copy(const context& ctx, W& to, R& from) {
  return detail::copy_stream(to, from, ctx);
}

// Reads to the end of the stream. More than `limit` bytes give std::errc::message_size.
template <reader R>
[[nodiscard]] result<std::string> read_all(R& from, detail::byte_count limit = SIZE_MAX) {
  return detail::read_whole_stream(from, limit);
}

template <reader<context> R>
[[nodiscard]] result<std::string> read_all(const context& ctx, R& from, detail::byte_count limit = SIZE_MAX) {
  return detail::read_whole_stream(from, limit, ctx);
}

// Reads lines, and bytes between them, for one goroutine at a time. It refers to a source that is given as an
// lvalue, and owns any other. The buffer is made by the first read and grows with the longest line.
template <reader Source>
class buffered_reader {
 public:
  using line = std::optional<std::string_view>;
  static constexpr std::size_t default_line_limit = 64 << 10;

  explicit buffered_reader(Source&& source, detail::byte_count line_limit = default_line_limit)
      : source_(std::forward<Source>(source)), limit_(std::min<std::size_t>(line_limit, SIZE_MAX / 2)) {}

  // Waits for the next line and returns it without its LF or CRLF; the last one need have neither. It is valid until
  // the next read. Empty at the end of the stream. A line of more bytes than the limit gives
  // std::errc::message_size, and the next read_line() goes on after that line. Other errors lose no input.
  [[nodiscard]] result<line> read_line() { return next_line(); }
  [[nodiscard]] result<line> read_line(const context& ctx)
    requires reader<Source, context>
  {
    return next_line(ctx);
  }

  [[nodiscard]] result<std::size_t> read(mutable_buffer buffer) { return next_bytes(buffer); }
  [[nodiscard]] result<std::size_t> read(const context& ctx, mutable_buffer buffer)
    requires reader<Source, context>
  {
    return next_bytes(buffer, ctx);
  }

  // What has been taken from the source and not yet returned.
  [[nodiscard]] std::string_view buffered() const noexcept { return std::string_view{buffer_}.substr(begin_, held_); }
  [[nodiscard]] Source& source() noexcept { return source_; }

 private:
  static constexpr std::size_t first_size = 4096;

  template <class... Context>
  result<line> next_line(const Context&... ctx) {
    if (const std::error_code ended = detail::first_error(ctx...)) return std::unexpected{ended};
    for (;;) {
      if (const std::size_t end = buffered().find('\n', scanned_); end != std::string_view::npos) {
        std::string_view text = take(end + 1).substr(0, end);
        if (std::exchange(skipping_, false)) continue;
        if (text.ends_with('\r')) text.remove_suffix(1);
        return within_limit(text);
      }
      scanned_ = held_;
      // A CR at the end may yet turn out to be part of the line's end.
      if (skipping_ || held_ > limit_ + (buffered().ends_with('\r') ? 1 : 0)) {
        const std::string_view dropped = take(held_);
        if (!std::exchange(skipping_, true)) return within_limit(dropped);
      }
      const result<std::size_t> count = fill(ctx...);
      if (!count) return std::unexpected{count.error()};
      if (*count == 0) return held_ == 0 ? line{} : within_limit(take(held_));
    }
  }

  template <class... Context>
  result<std::size_t> next_bytes(mutable_buffer space, const Context&... ctx) {
    const std::span<char> into{reinterpret_cast<char*>(space.data()), space.size()};
    if (const std::error_code ended = detail::first_error(ctx...)) return std::unexpected{ended};
    if (into.empty()) return 0;
    skipping_ = false;
    if (held_ == 0) {
      if (into.size() >= first_size) return source_.read(ctx..., into);
      if (result<std::size_t> count = fill(ctx...); !count) return count;
    }
    return take(std::min(held_, into.size())).copy(into.data(), into.size());
  }

  // A byte moves to the front at most once, and the buffer doubles, so reading takes linear time.
  template <class... Context>
  result<std::size_t> fill(const Context&... ctx) {
    if (begin_ != 0) std::string::traits_type::move(buffer_.data(), buffered().data(), buffered().size());
    begin_ = 0;
    if (held_ == buffer_.size()) buffer_.resize(std::max(first_size, std::min(2 * held_, limit_ + 2)));
    result<std::size_t> count = source_.read(ctx..., std::span<char>{buffer_}.subspan(held_));
    if (count) held_ += *count;
    return count;
  }

  std::string_view take(std::size_t count) noexcept {
    const std::string_view taken = buffered().substr(0, count);
    begin_ += count;
    held_ -= count;
    scanned_ = 0;
    return taken;
  }

  [[nodiscard]] result<line> within_limit(std::string_view text) const noexcept {
    if (text.size() > limit_) return std::unexpected{std::make_error_code(std::errc::message_size)};
    return text;
  }

  Source source_;
  std::size_t limit_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t held_ = 0;
  std::size_t scanned_ = 0;  // this many of the held bytes are known not to be LF
  bool skipping_ = false;    // the rest of a line that was too long is still to come
};

template <reader Source, class... Limit>
buffered_reader(Source&&, Limit...) -> buffered_reader<Source>;

}  // namespace weft::io
