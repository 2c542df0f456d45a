// A route as programs write it: a path, perhaps after a method.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "text.hpp"

namespace weft::http {

struct route_pattern {
  // It checks neither part.
  [[nodiscard]] static route_pattern split(std::string_view text) {
    text = trim(text);
    const std::size_t slash = std::min(text.find('/'), text.size());
    route_pattern parts{.method = std::string{trim(text.substr(0, slash))}, .path = text.substr(slash)};
    std::ranges::transform(parts.method, parts.method.begin(), to_upper);
    return parts;
  }

  std::string method;     // in upper case; empty for any
  std::string_view path;  // of the text, from its first slash on
};

}  // namespace weft::http
