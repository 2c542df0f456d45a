// A value that changes only under its object's lock, and that may be read without the lock.
#pragma once

#include <atomic>
#include <type_traits>

#include <weft/detail/config.hpp>

namespace weft::detail {

// Release and acquire: whoever peeks at several sees them change in the order that they did.
template <class T>
  requires std::is_scalar_v<T>
class peekable {
 public:
  constexpr peekable() noexcept = default;
  peekable(const peekable& other) noexcept : value_(T{other}) {}
  peekable& operator=(const peekable& other) noexcept { return *this = T{other}; }
  ~peekable() = default;

  WEFT_INLINE operator T() const noexcept { return value_.load(std::memory_order_acquire); }
  WEFT_INLINE peekable& operator=(T value) noexcept {
    value_.store(value, std::memory_order_release);
    return *this;
  }

 private:
  std::atomic<T> value_{T{}};
};

}  // namespace weft::detail
