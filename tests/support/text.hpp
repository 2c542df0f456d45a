// Text for tests to send, and a stream that gives it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <weft/error.hpp>

namespace weft_test {

// Text in which a lost, doubled or misplaced piece shows.
inline std::string numbered_text(std::size_t size) {
  std::string text;
  for (int i = 0; text.size() < size; ++i) text.append(std::to_string(i)).append(" ");
  text.resize(size);
  return text;
}

// An io::reader that gives its text in pieces, and has no context forms.
struct text_source {
  weft::result<std::size_t> read(std::span<char> buffer) {
    largest_request = std::max(largest_request, buffer.size());
    const std::size_t count = rest.copy(buffer.data(), std::min(piece, buffer.size()));
    rest.remove_prefix(count);
    return count;
  }

  std::string_view rest;
  std::size_t piece = SIZE_MAX;
  std::size_t largest_request = 0;
};

}  // namespace weft_test
