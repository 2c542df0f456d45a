// What a sender puts around a body: Content-Length, or the framing of chunks.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::http {

inline constexpr std::string_view line_end = "\r\n";
inline constexpr std::string_view chunked_field = "Transfer-Encoding: chunked\r\n";
// The trailers, if any, and one more line_end follow it.
inline constexpr std::string_view last_chunk = "0\r\n";

inline void append_number(std::string& to, std::uint64_t number, int base = 10) {
  std::array<char, 20> digits;
  const char* const end = std::to_chars(digits.begin(), digits.end(), number, base).ptr;
  to.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
}

inline void append_content_length(std::string& to, std::uint64_t size) {
  to += "Content-Length: ";
  append_number(to, size);
  to += line_end;
}

// The chunk's bytes and a line_end follow it. `size` must not be 0, which would end the body.
inline void append_chunk_header(std::string& to, std::uint64_t size) {
  append_number(to, size, 16);
  to += line_end;
}

}  // namespace weft::http
