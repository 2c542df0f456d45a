// Free blocks of one size: a shared pool, and a private cache in front of it. Stacks and goroutine records use them.
//
// Invariants: lock_ guards the pool. Blocks are reused newest first, so the oldest ones are those that nobody needs.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <span>
#include <vector>

#include "os/futex.hpp"
#include "os/mapped_deque.hpp"

namespace weft::os {

class block_pool {
 public:
  // Fills as much of `blocks` as it can, newest last, and returns how many.
  [[nodiscard]] std::size_t take(std::span<std::byte*> blocks) noexcept;
  void give(std::span<std::byte* const> blocks) noexcept;

  // Removes the blocks that no take() has reached since the last call, or all of them. They come in address order.
  // Allocates, so it is for the thread that returns memory.
  [[nodiscard]] std::vector<std::byte*> take_unused(bool all);

 private:
  lock lock_;
  mapped_deque<std::byte> free_;
  std::size_t unused_ = 0;  // the fewest blocks that the pool has held since take_unused()
};

// Calls `visit` with each longest run of adjacent blocks in `sorted`.
template <std::invocable<std::span<std::byte* const>> Visit>
void for_each_run(std::span<std::byte* const> sorted, std::size_t block_bytes, Visit visit) {
  for (std::size_t first = 0, end = 1; first < sorted.size(); first = end++) {
    while (end < sorted.size() && sorted[end] == sorted[end - 1] + block_bytes) ++end;
    visit(sorted.subspan(first, end - first));
  }
}

// Source has `static block_pool& pool()`, and `static std::size_t create(std::span<std::byte*>)` for when that is dry.
template <class Source, std::size_t Capacity>
class block_cache {
 public:
  [[nodiscard]] std::byte* take() noexcept {
    if (count_ == 0) [[unlikely]] {
      refill();
    }
    return blocks_[--count_];
  }

  // The block that the next take() but `skipped` will return, if the cache has it.
  [[nodiscard]] std::byte* peek(std::size_t skipped) const noexcept {
    return count_ > skipped ? blocks_[count_ - 1 - skipped] : nullptr;
  }

  // The block stays in this cache at least until the next call.
  void give(std::byte* block) noexcept {
    if (count_ == Capacity) [[unlikely]] {
      spill(Capacity / 2);
    }
    blocks_[count_++] = block;
  }

  void flush() noexcept {
    if (count_ != 0) spill(count_);
  }

 private:
  [[gnu::noinline]] void refill() noexcept {
    const std::span<std::byte*> half{blocks_.data(), Capacity / 2};
    count_ = Source::pool().take(half);
    if (count_ == 0) count_ = Source::create(half);
  }

  [[gnu::noinline]] void spill(std::size_t oldest) noexcept {
    Source::pool().give({blocks_.data(), oldest});
    std::copy(blocks_.data() + oldest, blocks_.data() + count_, blocks_.data());
    count_ -= oldest;
  }

  std::size_t count_ = 0;
  std::array<std::byte*, Capacity> blocks_;
};

}  // namespace weft::os
