// A double-ended queue of pointers in memory of its own, for code that may not call malloc. Not synchronised.
#pragma once

#include <algorithm>
#include <cstddef>

#include "os/memory.hpp"

namespace weft::os {

template <class T>
class mapped_deque {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return end_ - begin_; }
  [[nodiscard]] bool empty() const noexcept { return end_ == begin_; }

  void push_back(T* item) noexcept {
    if (size() == capacity_) [[unlikely]] {
      resize(std::max(2 * capacity_, smallest));
    }
    at(end_++) = item;
  }

  [[nodiscard]] T* pop_front() noexcept { return at(begin_++); }
  [[nodiscard]] T* pop_back() noexcept { return at(--end_); }

  // Gives back the memory that a burst left unused.
  void shrink() noexcept {
    std::size_t fitting = capacity_;
    while (fitting > smallest && fitting / 4 >= size()) fitting /= 2;
    if (fitting != capacity_) resize(fitting);
  }

 private:
  static constexpr std::size_t smallest = 512;

  [[nodiscard]] T*& at(std::size_t position) noexcept { return items_[position & (capacity_ - 1)]; }

  [[gnu::noinline]] void resize(std::size_t capacity) noexcept {
    const std::size_t count = size();
    auto** const items = static_cast<T**>(static_cast<void*>(map(capacity * sizeof(T*), "the scheduler's queues")));
    use_huge_pages(static_cast<void*>(items), capacity * sizeof(T*), true);
    for (std::size_t index = 0; index != count; ++index) items[index] = at(begin_ + index);
    if (items_ != nullptr) unmap(static_cast<void*>(items_), capacity_ * sizeof(T*));
    items_ = items;
    capacity_ = capacity;
    begin_ = 0;
    end_ = count;
  }

  T** items_ = nullptr;
  std::size_t capacity_ = 0;  // a power of two
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace weft::os
