// Strings, numbers and objects.
#include "json.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include <weft/metrics.hpp>

namespace weft::debug {

json::json(std::string_view text) : text_(1, '"') {
  constexpr std::string_view digits = "0123456789abcdef";
  for (const char letter : metrics::detail::valid_utf8(text)) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || std::string_view{"\"\\<>&"}.contains(letter)) {
      text_.append("\\u00").append({digits[code / 16U], digits[code % 16U]});
    } else {
      text_ += letter;
    }
  }
  text_ += '"';
}

json::json(double number) {
  if (!std::isfinite(number)) return;
  std::array<char, 32> space{};
  text_.assign(space.data(), std::to_chars(space.begin(), space.end(), number).ptr);
}

json json::object(std::initializer_list<std::pair<std::string_view, json>> members) {
  json whole;
  whole.text_ = '{';
  for (const auto& [name, value] : members) whole.add(json{name}.text_ + ':' + value.text_);
  whole.text_ += '}';
  return whole;
}

}  // namespace weft::debug
