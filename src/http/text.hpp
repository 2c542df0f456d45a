// The small rules of HTTP's text: tokens, case, optional white space, lists and numbers. None depends on the locale.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "os/text.hpp"

namespace weft::http {

using os::equal_ignoring_case;
using os::to_lower;

[[nodiscard]] constexpr char to_upper(char letter) noexcept {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - ('a' - 'A')) : letter;
}

// A tab is none.
[[nodiscard]] constexpr bool is_control(char letter) noexcept {
  return (static_cast<unsigned char>(letter) < ' ' && letter != '\t') || letter == '\x7f';
}

// The ASCII letters and digits, and some more.
class character_set {
 public:
  explicit consteval character_set(std::string_view more) {
    for (std::size_t code = 0; code != 26; ++code) members_['a' + code] = members_['A' + code] = true;
    for (std::size_t code = '0'; code <= '9'; ++code) members_[code] = true;
    for (const char letter : more) members_[static_cast<unsigned char>(letter)] = true;
  }

  [[nodiscard]] constexpr bool has(char letter) const noexcept { return members_[static_cast<unsigned char>(letter)]; }
  [[nodiscard]] constexpr bool has_all(std::string_view text) const noexcept {
    return std::ranges::all_of(text, [this](char letter) { return has(letter); });
  }

 private:
  std::array<bool, 256> members_{};
};

inline constexpr character_set token_characters{"!#$%&'*+-.^_`|~"};

// What a method or a field's name must be.
[[nodiscard]] constexpr bool is_token(std::string_view text) noexcept {
  return !text.empty() && token_characters.has_all(text);
}

// Without the spaces and control characters around it.
[[nodiscard]] constexpr std::string_view trim(std::string_view text) noexcept {
  const auto is_blank = [](char letter) { return static_cast<unsigned char>(letter) <= ' ' || letter == '\x7f'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Removes what comes before the first `separator`, and the separator, and returns the former. All if there is none.
constexpr std::string_view take_until(std::string_view& text, char separator) noexcept {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(first.size() + 1, text.size()));
  return first;
}

[[nodiscard]] inline std::string replaced(std::string_view text, char unwanted, std::string_view substitute) {
  std::string copy;
  while (text.contains(unwanted)) copy.append(take_until(text, unwanted)).append(substitute);
  copy += text;
  return copy;
}

// Empty unless it is all decimal digits, and fits.
[[nodiscard]] inline std::optional<std::uint64_t> parse_decimal(std::string_view text) noexcept {
  return os::whole_number<std::uint64_t>(text);
}

}  // namespace weft::http
