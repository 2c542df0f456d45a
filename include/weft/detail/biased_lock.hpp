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

#include <weft/detail/solo.hpp>
#include <weft/detail/thread_state.hpp>

namespace weft::detail {

// Ending a bias costs about a thousand atomic operations. It is granted after 2^FirstPatience turns in a row, and each
// time that it is ended the next takes twice as many, up to 2^LastPatience (spsc, mutex and ring at two processors).
template <unsigned FirstPatience, unsigned LastPatience>
class basic_biased_lock {
 public:
  WEFT_INLINE void lock(thread_state& self) noexcept {
    // Relaxed: only this thread writes its held_lock, and owner_ is read again below.
    if (owner_.load(std::memory_order_relaxed) == &self && self.held_lock.load(std::memory_order_relaxed) == nullptr)
        [[likely]] {
      // Release: end_bias() of the lock held before may read this store instead of that lock's unlock.
      self.held_lock.store(this, std::memory_order_release);
      // Pairs with the heavy fence in end_bias(): either it sees held_lock, or this sees the bias gone.
      real_atomics::light_fence();
      if (owner_.load(std::memory_order_acquire) == &self) [[likely]] {
        return;
      }
      self.held_lock.store(nullptr, std::memory_order_release);
    }
    lock_unbiased(self);
  }

  WEFT_INLINE void unlock(thread_state& self) noexcept {
    // Both releases publish the guarded data: to the load in end_bias(), and to the next to set taken_.
    if (self.held_lock.load(std::memory_order_relaxed) == this) [[likely]] {
      self.held_lock.store(nullptr, std::memory_order_release);
    } else {
      taken_.store(false, std::memory_order_release);
    }
  }

  // Whether every turn at the lock that another thread has begun is over, and shows. What it guards may then be peeked
  // at, which leaves the cache line with all who poll it. Sequentially consistent, as taking the lock would be.
  [[nodiscard]] WEFT_INLINE bool is_at_rest(const thread_state& self) const noexcept {
    if (solo.hides_from(self) || taken_.load()) return false;
    const thread_state* const owner = owner_.load();
    // Without an owner it may be in the hands of one who is ending the bias.
    return owner == &self || (owner == nullptr && !taken_.load());
  }

 private:
  [[gnu::noinline]] void lock_unbiased(thread_state& self) noexcept {
    if (solo.test_and_set(self, taken_)) [[unlikely]] {
      wait_for_turn(self);
    }
    // Relaxed: owner_ changes only under taken_.
    thread_state* const owner = owner_.load(std::memory_order_relaxed);
    if (owner != nullptr && owner != &self) [[unlikely]] {
      end_bias(self, *owner);
    }
    if (last_thread_ != self.number) {
      if (last_thread_ != 0) self.add_friction(cache_miss_cost);
      last_thread_ = self.number;
      streak_ = 0;
    } else if (++streak_ >> (FirstPatience + biases_ended_) != 0) [[unlikely]] {
      streak_ = 0;
      if (real_atomics::has_heavy_fence()) owner_.store(&self, std::memory_order_relaxed);
    }
  }

  [[gnu::noinline]] void wait_for_turn(thread_state& self) noexcept {
    unsigned round = 0;
    do {
      real_atomics::back_off(round++);
      self.add_friction(2 * cache_miss_cost);
    } while (taken_.load(std::memory_order_relaxed) || solo.test_and_set(self, taken_));
  }

  [[gnu::noinline]] void end_bias(thread_state& self, thread_state& owner) noexcept {
    owner_.store(nullptr, std::memory_order_relaxed);
    const bool inherits = fence_with(self, owner);
    // Acquire: pairs with the owner's release in unlock().
    for (unsigned round = 0; owner.held_lock.load(std::memory_order_acquire) == this; ++round)
      real_atomics::back_off(round);
    if (inherits) return owner_.store(&self, std::memory_order_relaxed);
    if (FirstPatience + biases_ended_ < LastPatience) ++biases_ended_;
  }

  std::atomic<thread_state*> owner_{nullptr};
  std::atomic<bool> taken_{false};
  std::uint8_t biases_ended_ = 0;
  std::uint16_t streak_ = 0;
  std::uint32_t last_thread_ = 0;
};

using biased_lock = basic_biased_lock<8, 15>;

}  // namespace weft::detail
