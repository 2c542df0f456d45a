// Reading the kernel's text files.
#include "os/system_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "os/text.hpp"

namespace weft::os {

std::string read_text(const std::filesystem::path& file) {
  constexpr std::size_t longest = std::size_t{16} << 20;  // a mountinfo of about 100,000 mounts
  const int fd = ::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return {};
  std::string text;
  std::array<char, 4096> chunk{};
  ssize_t count = 0;
  while ((count = ::read(fd, chunk.data(), chunk.size())) > 0 && text.size() < longest) {
    text.append(chunk.data(), static_cast<std::size_t>(count));
  }
  ::close(fd);
  if (count != 0) text.clear();
  return text;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0;;) {
    const std::size_t begin = text.find_first_not_of(separators, end);
    if (begin == std::string_view::npos) return pieces;
    end = text.find_first_of(separators, begin);
    pieces.push_back(text.substr(begin, end - begin));
  }
}

std::optional<std::uint64_t> number_after(std::string_view text, std::string_view key) {
  const std::vector<std::string_view> words = split(text, " \t\r\n:=");
  const auto found = std::ranges::find(words, key);
  return words.end() - found < 2 ? std::nullopt : whole_number<std::uint64_t>(found[1]);
}

}  // namespace weft::os
