// Reading text: settings, addresses and the kernel's files.
#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <optional>
#include <string_view>

namespace weft::os {

[[nodiscard]] inline std::string_view trimmed(std::string_view text) noexcept {
  constexpr std::string_view spaces = " \t\r\n\v\f";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

// These two know only ASCII, whatever the locale.
[[nodiscard]] constexpr char to_lower(char letter) noexcept {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + ('a' - 'A')) : letter;
}

[[nodiscard]] constexpr bool equal_ignoring_case(std::string_view left, std::string_view right) noexcept {
  return left.size() == right.size() && (left == right || std::ranges::equal(left, right, {}, to_lower, to_lower));
}

// Nothing unless `digits` is all digits of that base, and fits.
template <std::unsigned_integral Number>
[[nodiscard]] std::optional<Number> whole_number(std::string_view digits, int base = 10) noexcept {
  Number number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base);
  if (error != std::errc{} || end != digits.end()) return std::nullopt;
  return number;
}

}  // namespace weft::os
