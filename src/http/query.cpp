// Percent-encoding and queries.
#include <weft/http/query.hpp>

#include <algorithm>

#include "os/text.hpp"
#include "text.hpp"

namespace weft::http {
namespace {

// Appends the decoded text, in which a malformed escape stands for itself, and returns whether there was none.
bool append_decoded(std::string& to, std::string_view text, char plus) {
  bool is_well_formed = true;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text.front() != '%') {
      to += text.front() == '+' ? plus : text.front();
      continue;
    }
    const std::optional<unsigned char> byte = os::whole_number<unsigned char>(text.substr(1, 2), 16);
    const bool is_escape = byte && text.size() > 2;
    to += is_escape ? static_cast<char>(*byte) : '%';
    text.remove_prefix(is_escape ? 2 : 0);
    is_well_formed &= is_escape;
  }
  return is_well_formed;
}

}  // namespace

std::string percent_encode(std::string_view text) {
  static constexpr character_set unreserved{"-._~"};
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (unreserved.has(letter)) {
      encoded += letter;
    } else {
      encoded += {'%', digits[byte / 16], digits[byte % 16]};
    }
  }
  return encoded;
}

std::optional<std::string> percent_decode(std::string_view text) {
  std::string decoded;
  if (!append_decoded(decoded, text, '+')) return std::nullopt;
  return decoded;
}

query query::parse(std::string_view text) {
  query parsed;
  while (!text.empty()) {
    std::string_view pair = take_until(text, '&');
    if (pair.empty()) continue;
    auto& [name, value] = parsed.entries_.emplace_back();
    append_decoded(name, take_until(pair, '='), ' ');
    append_decoded(value, pair, ' ');
  }
  return parsed;
}

std::string query::to_string() const {
  std::string text;
  for (const auto& [name, value] : entries_) {
    if (!text.empty()) text += '&';
    text.append(percent_encode(name)).append("=").append(percent_encode(value));
  }
  return text;
}

std::optional<std::string_view> query::find(std::string_view name) const noexcept {
  const auto found = std::ranges::find(entries_, name, &entry::first);
  if (found == entries_.end()) return std::nullopt;
  return found->second;
}

std::vector<std::string_view> query::get_all(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const entry& each : entries_) {
    if (each.first == name) values.emplace_back(each.second);
  }
  return values;
}

}  // namespace weft::http
