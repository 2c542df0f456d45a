// Turns a count of any integer type into the one type that weft stores.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <weft/error.hpp>

namespace weft::detail {

template <class T>
concept integer = std::integral<T> && !std::same_as<T, bool>;

// Throws usage_error with `complaint` for a negative count. Huge ones saturate.
template <integer Count>
[[nodiscard]] constexpr std::int64_t checked_count(Count count, const char* complaint) {
  if constexpr (std::signed_integral<Count>) {
    if (count < 0) throw_usage_error(complaint);
  }
  std::int64_t narrowed = 0;
  return __builtin_add_overflow(count, 0, &narrowed) ? INT64_MAX : narrowed;
}

// A size in an aggregate, where braces would refuse to narrow a signed variable.
class byte_count {
 public:
  constexpr byte_count() noexcept = default;
  template <integer Count>
  constexpr byte_count(Count count)
      : bytes_(static_cast<std::size_t>(checked_count(count, "weft: a size cannot be negative"))) {}
  constexpr operator std::size_t() const noexcept { return bytes_; }

 private:
  std::size_t bytes_ = 0;
};

}  // namespace weft::detail
