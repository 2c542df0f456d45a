// A queue of runnable goroutines that a group's Ps share. lock_ guards it, and is a leaf.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <span>

#include "os/futex.hpp"
#include "os/mapped_deque.hpp"
#include "sched/goroutine.hpp"

namespace weft::sched {

class alignas(64) global_queue {
 public:
  // Relaxed: a hint, or ordered by the caller's fence.
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  void push(std::span<goroutine* const> batch) noexcept {
    const os::locked guard{lock_};
    for (goroutine* const each : batch) queue_.push_back(each);
    size_.store(queue_.size(), std::memory_order_relaxed);
  }

  // Takes one P's share, when there are `procs`, or as many as fit. Returns how many.
  [[nodiscard]] std::size_t take(std::span<goroutine*> taken, std::size_t procs) noexcept {
    if (empty()) return 0;
    const os::locked guard{lock_};
    const std::size_t count =
        std::min({taken.size(), queue_.size(), queue_.size() / std::max<std::size_t>(procs, 1) + 1});
    for (goroutine*& each : taken.first(count)) each = queue_.pop_front();
    size_.store(queue_.size(), std::memory_order_relaxed);
    return count;
  }

  // Null if it is empty.
  [[nodiscard]] goroutine* pop() noexcept {
    goroutine* first = nullptr;
    return take({&first, 1}, 1) != 0 ? first : nullptr;
  }

  void shrink() noexcept {
    const os::locked guard{lock_};
    queue_.shrink();
  }

 private:
  os::lock lock_;
  std::atomic<std::size_t> size_{0};
  os::mapped_deque<goroutine> queue_;
};

}  // namespace weft::sched
