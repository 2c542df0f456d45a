// Views of the bytes that a read fills or a write sends, whichever byte type the caller keeps them in.
#pragma once

#include <concepts>
#include <cstddef>
#include <ranges>
#include <span>
#include <string_view>
#include <type_traits>

namespace weft {
namespace detail {

template <class T>
concept byte_like = std::same_as<T, char> || std::same_as<T, unsigned char> || std::same_as<T, std::byte>;

template <class R>
concept byte_range =
    std::ranges::contiguous_range<R> && std::ranges::sized_range<R> && byte_like<std::ranges::range_value_t<R>>;

}  // namespace detail

// Made from a span, array, vector or string of char, unsigned char or std::byte, or from {pointer, size}.
class mutable_buffer : public std::span<std::byte> {
 public:
  constexpr mutable_buffer() noexcept = default;
  mutable_buffer(void* start, std::size_t length) noexcept : span(static_cast<std::byte*>(start), length) {}

  template <detail::byte_range R>
    requires std::ranges::output_range<R, std::ranges::range_value_t<R>>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): it copies a buffer correctly too
  mutable_buffer(R&& bytes) noexcept : mutable_buffer(std::ranges::data(bytes), std::ranges::size(bytes)) {}
};

// Made from the same, or from what converts to std::string_view. A built-in array of char is text, and
// ends at its first NUL if it has one.
class const_buffer : public std::span<const std::byte> {
 public:
  constexpr const_buffer() noexcept = default;
  const_buffer(const void* start, std::size_t length) noexcept : span(static_cast<const std::byte*>(start), length) {}

  template <class R>
    requires std::convertible_to<const R&, std::string_view> || detail::byte_range<const R&>
  const_buffer(const R& bytes) noexcept {
    if constexpr (std::is_bounded_array_v<R> && std::convertible_to<const R&, std::string_view>) {
      const std::string_view whole{bytes, std::extent_v<R>};
      *this = whole.substr(0, whole.find('\0'));
    } else if constexpr (std::convertible_to<const R&, std::string_view>) {
      const std::string_view text = bytes;
      *this = {text.data(), text.size()};
    } else {
      *this = {std::ranges::data(bytes), std::ranges::size(bytes)};
    }
  }
};

}  // namespace weft
