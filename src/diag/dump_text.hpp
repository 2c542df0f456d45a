// Goroutines and stacks as text, in Go's layout.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <weft/debug/stacks.hpp>

namespace weft::diag {

// As 0x1f. Allocates nothing.
class hexadecimal {
 public:
  explicit hexadecimal(std::uintptr_t value) noexcept
      : size_(static_cast<std::size_t>(std::to_chars(&text_[2], text_.end(), value, 16).ptr - text_.data())) {}

  [[nodiscard]] std::string_view view() const noexcept { return {text_.data(), size_}; }

 private:
  std::array<char, 18> text_{'0', 'x'};
  std::size_t size_;
};

// As {"key":"value", "other":"value"}.
void append_labels(std::string& text, std::span<const debug::label> labels);

// Two lines for each frame.
void append_stack(std::string& text, const debug::stack_trace& stack);

// Each with a blank line after it.
[[nodiscard]] std::string dump_of(std::span<const debug::goroutine_info> all);

}  // namespace weft::diag
