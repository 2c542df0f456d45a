// The short lock inside every channel, lock, context and timer wheel. It is a spin lock that notices when one thread
// keeps taking it, and then lets that thread in with plain stores. Another thread ends the bias with a heavy fence,
// or inherits it if its owner is asleep: so a bias follows a P from thread to thread.
//
// Invariants: the lock is held either by whoever set taken_, or by owner_ while its held_lock points here. Only the
// holder of taken_ writes the other fields. A thread holds at most one lock by bias. Thread records are never
// freed, so owner_ cannot dangle. Unlocking is one store, after which the lock may be destroyed.
#pragma once

#include <atomic>
#include <cstdint>

#include <weft/detail/config.hpp>

namespace weft::detail {

// Roughly, in nanoseconds.
inline constexpr std::uint32_t cache_miss_cost = 200;
inline constexpr std::uint32_t heavy_fence_cost = 8000;

// Ending a bias costs about a thousand atomic operations. It is granted after 2^8 turns in a row, and each time
// that it is ended the next takes twice as many, up to 2^15 (spsc, mutex and ring at two processors).
template <class Atomics, class Thread, unsigned FirstPatience = 8, unsigned LastPatience = 15>
class basic_biased_lock {
 public:
  WEFT_INLINE void lock(Thread& self) noexcept {
    // Relaxed: only this thread writes its held_lock, and owner_ is read again below.
    if (owner_.load(std::memory_order_relaxed) == &self && self.held_lock.load(std::memory_order_relaxed) == nullptr)
        [[likely]] {
      // Release: end_bias() of the lock held before may read this store instead of that lock's unlock.
      self.held_lock.store(this, std::memory_order_release);
      // Pairs with the heavy fence in end_bias(): either it sees held_lock, or this sees the bias gone.
      Atomics::light_fence();
      if (owner_.load(std::memory_order_acquire) == &self) [[likely]] {
        return;
      }
      self.held_lock.store(nullptr, std::memory_order_release);
    }
    lock_unbiased(self);
  }

  WEFT_INLINE void unlock(Thread& self) noexcept {
    // Both releases publish the guarded data: to the load in end_bias(), and to the exchange in lock_unbiased().
    if (self.held_lock.load(std::memory_order_relaxed) == this) [[likely]] {
      self.held_lock.store(nullptr, std::memory_order_release);
    } else {
      taken_.store(false, std::memory_order_release);
    }
  }

 private:
  [[gnu::noinline]] void lock_unbiased(Thread& self) noexcept {
    // Acquire: pairs with the release in unlock().
    if (taken_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      wait_for_turn(self);
    }
    // Relaxed: owner_ changes only under taken_.
    Thread* const owner = owner_.load(std::memory_order_relaxed);
    if (owner != nullptr && owner != &self) [[unlikely]] {
      end_bias(self, *owner);
    }
    if (last_thread_ != self.number) {
      if (last_thread_ != 0) self.add_friction(cache_miss_cost);
      last_thread_ = self.number;
      streak_ = 0;
    } else if (++streak_ >> (FirstPatience + biases_ended_) != 0) [[unlikely]] {
      streak_ = 0;
      if (Atomics::has_heavy_fence()) owner_.store(&self, std::memory_order_relaxed);
    }
  }

  [[gnu::noinline]] void wait_for_turn(Thread& self) noexcept {
    unsigned round = 0;
    do {
      Atomics::back_off(round++);
      self.add_friction(2 * cache_miss_cost);
    } while (taken_.load(std::memory_order_relaxed) || taken_.exchange(true, std::memory_order_acquire));
  }

  [[gnu::noinline]] void end_bias(Thread& self, Thread& owner) noexcept {
    owner_.store(nullptr, std::memory_order_relaxed);
    // Pairs with the fence that ends a sleep: either this sees the owner awake, or that sees the bias gone.
    Atomics::full_fence();
    // Acquire: pairs with the store that begins a sleep, and sees the owner's held_lock as of then.
    const bool inherits = owner.asleep.load(std::memory_order_acquire);
    if (!inherits) Atomics::heavy_fence();
    // Acquire: pairs with the owner's release in unlock().
    for (unsigned round = 0; owner.held_lock.load(std::memory_order_acquire) == this; ++round) Atomics::back_off(round);
    if (inherits) return owner_.store(&self, std::memory_order_relaxed);
    self.add_friction(heavy_fence_cost);
    if (FirstPatience + biases_ended_ < LastPatience) ++biases_ended_;
  }

  typename Atomics::template atomic<Thread*> owner_{nullptr};
  typename Atomics::template atomic<bool> taken_{false};
  std::uint8_t biases_ended_ = 0;
  std::uint16_t streak_ = 0;
  std::uint32_t last_thread_ = 0;
};

// Says that the calling thread takes no biased lock for as long as this lives.
template <class Atomics, class Thread>
class basic_sleeping {
 public:
  explicit basic_sleeping(Thread& self) noexcept : self_(self) { self.asleep.store(true, std::memory_order_release); }
  basic_sleeping(const basic_sleeping&) = delete;
  basic_sleeping& operator=(const basic_sleeping&) = delete;
  ~basic_sleeping() {
    self_.asleep.store(false, std::memory_order_relaxed);
    Atomics::full_fence();
  }

 private:
  Thread& self_;
};

}  // namespace weft::detail
