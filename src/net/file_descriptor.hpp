// The owner of a bare descriptor, for the time before it becomes a file or a socket, or goes to a child process.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <utility>

#include <weft/detail/pollable.hpp>

namespace weft::detail {

class file_descriptor {
 public:
  explicit file_descriptor(int number = -1) noexcept : number_(number) {}
  file_descriptor(file_descriptor&& other) noexcept : number_(other.release()) {}
  file_descriptor& operator=(file_descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~file_descriptor() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int get() const noexcept { return number_; }
  [[nodiscard]] int release() noexcept { return std::exchange(number_, -1); }

 private:
  int number_;
};

// The reading end, then the writing end. Both block.
[[nodiscard]] inline result<std::array<file_descriptor, 2>> open_pipe() noexcept {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure(errno);
  return std::array{file_descriptor{ends[0]}, file_descriptor{ends[1]}};
}

}  // namespace weft::detail
