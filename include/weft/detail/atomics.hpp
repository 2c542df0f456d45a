// The atomics shim. Lock-free pieces take it as a parameter, so that a model checker can run the shipped code.
#pragma once

#include <atomic>

#include <weft/detail/config.hpp>

namespace weft::detail {

struct real_atomics {
  template <class T>
  using atomic = std::atomic<T>;

  // Orders earlier stores before later loads.
  WEFT_INLINE static void full_fence() noexcept {
#ifdef WEFT_TSAN
    __sync_synchronize();  // GCC rejects atomic_thread_fence under ThreadSanitizer
#else
    std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
  }

  // Orders earlier accesses before later stores.
  WEFT_INLINE static void release_fence() noexcept {
#ifdef WEFT_TSAN
    light_fence();
#else
    std::atomic_thread_fence(std::memory_order_release);
#endif
  }

  // An asymmetric pair: a light fence acts as a full one towards any thread that runs a heavy one. The light one
  // costs nothing, the heavy one some microseconds (membarrier). Where the kernel refuses that call, the heavy one
  // is only a full fence, and nobody may rely on a light one.
  WEFT_INLINE static void light_fence() noexcept { std::atomic_signal_fence(std::memory_order_seq_cst); }
  static void heavy_fence() noexcept;
  [[nodiscard]] static bool has_heavy_fence() noexcept;

  // Lets time pass in a loop that waits for another thread: longer as `round` grows, then off the CPU.
  static void back_off(unsigned round) noexcept;
};

}  // namespace weft::detail
