// Escapes users' text, and repairs what is not UTF-8.
#include "metrics/user_text.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <weft/metrics.hpp>

#include "os/log.hpp"

namespace weft::metrics::detail {
namespace {

// The length of the character that starts `text`, or 0 if it is cut short, overlong, a surrogate or out of range.
std::size_t character_length(std::string_view text) noexcept {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  unsigned code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = (code << 6U) | static_cast<unsigned>(byte & 0x3F);
  }
  constexpr std::array<unsigned, 3> least{0x80, 0x800, 0x10000};
  return code >= least[length - 2] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

}  // namespace

void append_printable(std::string& text, std::string_view added) {
  std::array<char, 4> space{};
  for (const char& character : added) text += os::printable(character, space);
}

std::string in_quotes(std::string_view text) {
  std::string shown = "\"";
  for (const char& character : text) {
    if (character == '"' || character == '\\') shown += '\\';
    append_printable(shown, {&character, 1});
  }
  return shown + '"';
}

std::string valid_utf8(std::string_view text) {
  std::string repaired;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    repaired += length == 0 ? "\xEF\xBF\xBD" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return repaired;
}

}  // namespace weft::metrics::detail
