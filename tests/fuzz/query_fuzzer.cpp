// Queries and percent-encoding, against a plain reading of the same rules.
#include <algorithm>
#include <cctype>
#include <string>

#include <weft/http/query.hpp>

#include "fuzz/fuzz.hpp"

namespace weft_test {
namespace {

namespace http = weft::http;

std::string decoded(std::string_view text, char plus) {
  const auto is_hex = [&](std::size_t at) {
    return at < text.size() && std::isxdigit(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string plain;
  for (std::size_t at = 0; at != text.size(); ++at) {
    if (text[at] == '%' && is_hex(at + 1) && is_hex(at + 2)) {
      plain += static_cast<char>(std::stoi(std::string{text.substr(at + 1, 2)}, nullptr, 16));
      at += 2;
    } else {
      plain += text[at] == '+' ? plus : text[at];
    }
  }
  return plain;
}

}  // namespace

void fuzz(std::string_view input) {
  const std::string encoded = http::percent_encode(input);
  const auto is_safe = [](char letter) {
    return std::isalnum(letter) != 0 || std::string_view{"-._~%"}.contains(letter);
  };
  ensure(std::ranges::all_of(encoded, is_safe), "encoded text has no delimiter");
  ensure(http::percent_decode(encoded) == input, "decoding undoes encoding");
  const std::optional<std::string> strict = http::percent_decode(input);
  ensure(!strict || *strict == decoded(input, '+'), "each escape is decoded once");

  std::vector<http::query::entry> expected;
  for (const std::string_view pair : split(input, "&")) {
    const std::size_t equals = pair.find('=');
    const std::string_view value = equals == std::string_view::npos ? "" : pair.substr(equals + 1);
    if (!pair.empty()) expected.emplace_back(decoded(pair.substr(0, equals), ' '), decoded(value, ' '));
  }
  const http::query parsed = http::query::parse(input);
  ensure(std::ranges::equal(parsed, expected), "the pairs are those written");
  ensure(std::ranges::equal(http::query::parse(parsed.to_string()), expected), "a query prints as it is read");
}

}  // namespace weft_test
