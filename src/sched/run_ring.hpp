// A P's lock-free queue of runnable goroutines.
//
// Invariants: only the owner writes tail_ and the slots. Owner and thieves take from the head, and whoever advances
// head_ owns the items passed. The counters only grow, and wrap; tail_ - head_ is at most Capacity.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>

namespace weft::sched {

template <class Atomics, class T, std::uint32_t Capacity>
  requires(std::has_single_bit(Capacity))
class basic_run_ring {
 public:
  static constexpr std::uint32_t capacity = Capacity;

  // For others than the owner it is an estimate, but never 0 while an item stays in the ring.
  [[nodiscard]] std::uint32_t size() const noexcept {
    // Acquire: the head is read first, so it cannot be past the tail; and a slot is free to be written only after
    // its taker has read it, which the release in take() publishes.
    const std::uint32_t head = head_.load(std::memory_order_acquire);
    return tail_.load(std::memory_order_acquire) - head;
  }

  // A mark behind the items that are queued now, and whether all those before a mark have been taken.
  [[nodiscard]] std::uint32_t mark() const noexcept { return tail_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool has_passed(std::uint32_t mark) const noexcept {
    return static_cast<std::int32_t>(head_.load(std::memory_order_relaxed) - mark) >= 0;
  }

  // For the owner, when size() is below the capacity.
  void push(T* item) noexcept {
    const std::uint32_t tail = tail_.load(std::memory_order_relaxed);
    slot(tail).store(item, std::memory_order_relaxed);
    tail_.store(tail + 1, std::memory_order_release);  // publishes the slot and the item to take_half()
  }

  // For the owner. Null if the ring is empty.
  [[nodiscard]] T* pop() noexcept {
    // Relaxed: the owner wrote the tail and the slots itself.
    const std::uint32_t tail = tail_.load(std::memory_order_relaxed);
    for (std::uint32_t head = head_.load(std::memory_order_relaxed); head != tail;) {
      T* const item = slot(head).load(std::memory_order_relaxed);
      // Relaxed: whoever ends this waits for the owner's next switch before there can be a thief.
      if (alone_.load(std::memory_order_relaxed)) {
        head_.store(head + 1, std::memory_order_relaxed);
        return item;
      }
      if (head_.compare_exchange_weak(head, head + 1, std::memory_order_acq_rel, std::memory_order_relaxed))
        return item;
    }
    return nullptr;
  }

  // For the owner: the item that pop() is likely to return. If a thief has just emptied the ring, an old one or null.
  [[nodiscard]] T* peek() noexcept {
    return slot(head_.load(std::memory_order_relaxed)).load(std::memory_order_relaxed);
  }

  // Says whether the owner is the only taker, and so needs no atomic exchange.
  void set_alone(bool alone) noexcept { alone_.store(alone, std::memory_order_relaxed); }

  // For anyone: takes the older half, rounded up, and returns how many that was.
  [[nodiscard]] std::uint32_t take_half(std::span<T*, Capacity / 2> taken) noexcept {
    for (;;) {
      std::uint32_t head = head_.load(std::memory_order_acquire);
      // Acquire: pairs with push().
      const std::uint32_t queued = tail_.load(std::memory_order_acquire) - head;
      if (queued == 0) return 0;
      if (queued > Capacity) continue;  // the head is stale
      const std::uint32_t count = queued - queued / 2;
      // Relaxed: if the owner has reused a slot meanwhile, the head has moved and the exchange fails.
      for (std::uint32_t index = 0; index != count; ++index) {
        taken[index] = slot(head + index).load(std::memory_order_relaxed);
      }
      // Release: pairs with size(), so that the owner reuses the slots only after they were read.
      if (head_.compare_exchange_strong(head, head + count, std::memory_order_acq_rel, std::memory_order_relaxed)) {
        return count;
      }
    }
  }

 private:
  template <class Value>
  using atomic = typename Atomics::template atomic<Value>;

  [[nodiscard]] atomic<T*>& slot(std::uint32_t position) noexcept { return slots_[position % Capacity]; }

  atomic<std::uint32_t> head_{0};
  atomic<std::uint32_t> tail_{0};
  atomic<bool> alone_{false};
  std::array<atomic<T*>, Capacity> slots_{};
};

}  // namespace weft::sched
