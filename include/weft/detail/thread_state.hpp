// The part of a thread's record that inlined calls use, and how one thread makes another pass a fence.
#pragma once

#include <atomic>
#include <cstdint>

#include <weft/detail/atomics.hpp>

namespace weft::detail {

// Roughly, in nanoseconds.
inline constexpr std::uint32_t cache_miss_cost = 200;
inline constexpr std::uint32_t heavy_fence_cost = 8000;

// What others have asked of a thread, as bits.
namespace request {
inline constexpr std::uint8_t frozen = 1U << 0U;        // another thread is working on this one's P: wait
inline constexpr std::uint8_t fence = 1U << 1U;         // there is no heavy fence: use a real one on entry
inline constexpr std::uint8_t upkeep = 1U << 2U;        // look at timers and sockets
inline constexpr std::uint8_t slice_over = 1U << 3U;    // let others run
inline constexpr std::uint8_t no_processor = 1U << 4U;  // the P was taken: get one before waiting
inline constexpr std::uint8_t exiting = 1U << 5U;       // the process is exiting: stop
inline constexpr std::uint8_t give_way = 1U << 6U;      // let others run even in a call that keeps its thread
}  // namespace request

// Plain threads have one too. Only its own thread writes it, but for `requests` and `solo_term`.
struct thread_state {
  std::atomic<bool> in_runtime{false};
  std::atomic<std::uint8_t> requests{0};
  std::atomic<bool> asleep{false};      // see sleeping
  std::atomic<bool> in_window{false};   // see solo.hpp
  std::atomic<std::uint32_t> calls{0};  // tells thieves and the monitor how fine-grained the work is
  std::atomic<const void*> held_lock{nullptr};
  std::uint32_t number = 0;
  std::atomic<std::uint32_t> friction{0};
  std::atomic<std::uint64_t> solo_term{UINT64_MAX};

  // Notes about how many nanoseconds it has lost to sharing data with another core. Relaxed: a hint to the monitor.
  void add_friction(std::uint32_t lost) noexcept {
    friction.store(friction.load(std::memory_order_relaxed) + lost, std::memory_order_relaxed);
  }
};

// Says that the calling thread takes no lock for as long as this lives.
class sleeping {
 public:
  // Release: pairs with fence_with().
  explicit sleeping(thread_state& self) noexcept : self_(self) { self.asleep.store(true, std::memory_order_release); }
  sleeping(const sleeping&) = delete;
  sleeping& operator=(const sleeping&) = delete;
  ~sleeping() {
    self_.asleep.store(false, std::memory_order_relaxed);
    real_atomics::full_fence();
  }

 private:
  thread_state& self_;
};

// Acts as a heavy fence towards `other`. Returns whether that took none, because `other` is asleep.
[[nodiscard]] inline bool fence_with(thread_state& self, const thread_state& other) noexcept {
  // Pairs with the fence that ends a sleep: either this sees it awake, or it sees what came before this.
  real_atomics::full_fence();
  if (other.asleep.load(std::memory_order_acquire)) return true;
  real_atomics::heavy_fence();
  self.add_friction(heavy_fence_cost);
  return false;
}

}  // namespace weft::detail
