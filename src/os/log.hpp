// Messages on standard error. Safe in a signal handler and under any lock: no allocation, no stdio.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string_view>

namespace weft::os {

// Text from a user, to be shown with its control characters escaped.
struct untrusted {
  std::string_view text;
};

// One line that starts with "weft: ". What does not fit is cut.
class message {
 public:
  message() noexcept { *this << "weft: "; }

  message& operator<<(std::string_view text) noexcept;
  message& operator<<(untrusted quoted) noexcept;
  message& operator<<(std::integral auto number) noexcept { return append_number(static_cast<long long>(number)); }

  [[nodiscard]] std::string_view text() const noexcept { return {text_.data(), size_}; }
  void print() noexcept;
  [[noreturn]] void abort() noexcept;

 private:
  message& append_number(long long number) noexcept;

  std::array<char, 1024> text_;
  std::size_t size_ = 0;
};

// How `character` is shown in a line of text: itself, or \xNN for a control character. Uses `space` for that.
[[nodiscard]] std::string_view printable(const char& character, std::array<char, 4>& space) noexcept;

[[nodiscard]] std::string_view error_text(int code) noexcept;

void write_error(std::string_view text) noexcept;

// Puts errno back, so that the runtime's own system calls never show in it.
class errno_keeper {
 public:
  errno_keeper() noexcept;
  errno_keeper(const errno_keeper&) = delete;
  errno_keeper& operator=(const errno_keeper&) = delete;
  ~errno_keeper();

 private:
  int saved_;
};

}  // namespace weft::os
