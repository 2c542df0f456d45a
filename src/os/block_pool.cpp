// The shared pool of free blocks.
#include "os/block_pool.hpp"

namespace weft::os {

std::size_t block_pool::take(std::span<std::byte*> blocks) noexcept {
  const locked guard{lock_};
  const std::size_t count = std::min(blocks.size(), free_.size());
  for (std::size_t index = count; index != 0; --index) blocks[index - 1] = free_.pop_back();
  unused_ = std::min(unused_, free_.size());
  return count;
}

void block_pool::give(std::span<std::byte* const> blocks) noexcept {
  const locked guard{lock_};
  for (std::byte* const block : blocks) free_.push_back(block);
}

std::vector<std::byte*> block_pool::take_unused(bool all) {
  std::vector<std::byte*> unused;
  {
    const locked guard{lock_};
    if (all) unused_ = free_.size();
  }
  // In steps, so that the lock is never held for long, nor while the vector grows.
  std::array<std::byte*, 1024> step{};
  for (std::size_t count = step.size(); count == step.size();) {
    {
      const locked guard{lock_};
      count = std::min(step.size(), unused_);
      for (std::size_t index = 0; index != count; ++index) step[index] = free_.pop_front();
      unused_ -= count;
      if (count != step.size()) {
        free_.shrink();
        unused_ = free_.size();
      }
    }
    unused.insert(unused.end(), step.data(), step.data() + count);
  }
  std::ranges::sort(unused);
  return unused;
}

}  // namespace weft::os
