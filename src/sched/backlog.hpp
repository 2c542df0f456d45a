// A P's unstarted goroutines, once there are too many for its ring.
//
// Starting them in order would walk a tree of goroutines breadth first, with a stack for every inner node at once.
// So they are kept by generation: the owner starts the youngest generation first, and thieves take the oldest, which
// holds the most work. Within a generation the order is first in, first out, so a flat stream of tasks stays fair.
//
// Invariants: lock_ guards the queues and writes to occupied_, which has a bit for each queue that is not empty.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>

#include <weft/detail/scope.hpp>

#include "os/mapped_deque.hpp"
#include "sched/goroutine.hpp"

namespace weft::sched {

class backlog {
 public:
  static constexpr std::uint8_t last_generation = 63;

  // Relaxed: a hint, or ordered by the caller's fence.
  [[nodiscard]] bool empty() const noexcept { return occupied_.load(std::memory_order_relaxed) == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }

  // Returns how many of its generation were queued before.
  std::size_t push(detail::thread_state& thread, goroutine& unstarted) noexcept {
    const detail::holding guard{thread, lock_};
    const std::uint64_t before = occupied_.load(std::memory_order_relaxed);
    queues_[unstarted.generation].push_back(&unstarted);
    size_.store(size() + 1, std::memory_order_relaxed);
    occupied_.store(before | std::uint64_t{1} << unstarted.generation, std::memory_order_relaxed);
    return queues_[unstarted.generation].size() - 1;
  }

  [[nodiscard]] goroutine* pop_youngest(detail::thread_state& thread) noexcept {
    if (empty()) return nullptr;
    const detail::holding guard{thread, lock_};
    const std::uint64_t occupied = occupied_.load(std::memory_order_relaxed);
    return occupied == 0 ? nullptr : pop(static_cast<unsigned>(std::bit_width(occupied)) - 1);
  }

  // Takes half of the oldest generation, rounded up, or as many as fit. Returns how many.
  [[nodiscard]] std::size_t take_oldest(detail::thread_state& thread, std::span<goroutine*> taken) noexcept {
    if (empty()) return 0;
    const detail::holding guard{thread, lock_};
    if (empty()) return 0;
    const auto oldest = static_cast<unsigned>(std::countr_zero(occupied_.load(std::memory_order_relaxed)));
    const std::size_t count = std::min(taken.size(), (queues_[oldest].size() + 1) / 2);
    for (goroutine*& each : taken.first(count)) each = pop(oldest);
    return count;
  }

  void shrink(detail::thread_state& thread) noexcept {
    const detail::holding guard{thread, lock_};
    for (os::mapped_deque<goroutine>& queue : queues_) queue.shrink();
  }

 private:
  [[nodiscard]] goroutine* pop(unsigned generation) noexcept {
    os::mapped_deque<goroutine>& queue = queues_[generation];
    goroutine* const front = queue.pop_front();
    size_.store(size() - 1, std::memory_order_relaxed);
    if (queue.empty()) {
      occupied_.store(occupied_.load(std::memory_order_relaxed) & ~(std::uint64_t{1} << generation),
                      std::memory_order_relaxed);
    }
    return front;
  }

  detail::biased_lock lock_;
  std::atomic<std::uint64_t> occupied_{0};
  std::atomic<std::size_t> size_{0};
  std::array<os::mapped_deque<goroutine>, last_generation + 1> queues_;
};

}  // namespace weft::sched
