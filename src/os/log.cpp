// Messages on standard error.
#include "os/log.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>

#include <weft/detail/config.hpp>

namespace weft::os {

message& message::operator<<(std::string_view text) noexcept {
  size_ += text.copy(text_.data() + size_, std::min(text.size(), text_.size() - 1 - size_));
  return *this;
}

message& message::operator<<(untrusted quoted) noexcept {
  constexpr std::size_t longest = 200;  // leaves room for the rest of the message
  std::array<char, 4> space{};
  for (const char& character : quoted.text.substr(0, longest)) *this << printable(character, space);
  return quoted.text.size() > longest ? *this << "..." : *this;
}

message& message::append_number(long long number) noexcept {
  std::array<char, 24> digits{};
  return *this << std::string_view{digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

void message::print() noexcept {
  text_[size_] = '\n';
  write_error({text_.data(), size_ + 1});
}

void message::abort() noexcept {
  print();
  std::abort();
}

std::string_view printable(const char& character, std::array<char, 4>& space) noexcept {
  const auto code = static_cast<unsigned char>(character);
  if (code >= 0x20 && code != 0x7f) return {&character, 1};
  constexpr std::string_view hex = "0123456789abcdef";
  space = {'\\', 'x', hex[code / 16U], hex[code % 16U]};
  return {space.data(), space.size()};
}

std::string_view error_text(int code) noexcept {
  const char* const text = strerrordesc_np(code);
  return text != nullptr ? text : "unknown error";
}

void write_error(std::string_view text) noexcept {
  const errno_keeper keeper;
  while (!text.empty()) {
    const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size());
    // The program may have made it non-blocking.
    if (pollfd out{STDERR_FILENO, POLLOUT, 0}; written < 0 && errno == EAGAIN && ::poll(&out, 1, 1000) > 0) continue;
    if (written < 0 && errno != EINTR) return;
    text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
}

errno_keeper::errno_keeper() noexcept : saved_(errno) {}
errno_keeper::~errno_keeper() { errno = saved_; }

}  // namespace weft::os

void weft::detail::fatal(const char* message) noexcept { (os::message{} << message).abort(); }
