// The runtime's one source of chance: for the order of select's cases and of a thief's victims.
#pragma once

#include <cstdint>

namespace weft::os {

// A 64-bit linear congruential generator, of which only the high half is used.
class random_source {
 public:
  void seed(std::uint64_t value) noexcept { state_ = value; }

  // In [0, bound).
  [[nodiscard]] std::uint32_t below(std::uint32_t bound) noexcept {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::uint32_t>((state_ >> 32U) * bound >> 32U);
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace weft::os
