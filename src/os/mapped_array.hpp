// A large table in a mapping of its own, for code that may not call malloc.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include "os/memory.hpp"

namespace weft::os {

// `count` objects that start as zero bytes, and cost no memory until they are written.
template <class T>
  requires std::is_trivially_destructible_v<T>
class mapped_array {
 public:
  mapped_array(std::size_t count, const char* purpose) noexcept
      // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
      : items_(reinterpret_cast<T*>(map(count * sizeof(T), purpose)), count) {}
  mapped_array(const mapped_array&) = delete;
  mapped_array& operator=(const mapped_array&) = delete;
  ~mapped_array() { unmap(items_.data(), items_.size_bytes()); }

  [[nodiscard]] T& operator[](std::size_t index) const noexcept { return items_[index]; }
  [[nodiscard]] std::size_t size() const noexcept { return items_.size(); }

 private:
  std::span<T> items_;
};

}  // namespace weft::os
