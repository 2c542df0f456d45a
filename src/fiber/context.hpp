// What a switch carries besides the registers, and the switch for when it cannot be inlined.
#pragma once

#include <atomic>
#include <cfenv>
#include <cstdint>

#include <weft/detail/switch.hpp>

#include "fiber/position.hpp"
#include "fiber/stack.hpp"

namespace weft::fiber {

// The Itanium C++ ABI's __cxa_eh_globals.
struct exception_state {
  void* caught;
  unsigned uncaught;
};

// Where a thread keeps the state that must follow its goroutines.
struct thread_slots {
  [[nodiscard]] static thread_slots of_this_thread() noexcept;

  int* error_number;
  exception_state* exceptions;
};

// The floating-point modes: rounding, flushing to zero, trapping. The sticky flags stay with the thread.
#ifdef WEFT_NATIVE_SWITCH
struct float_modes {
  [[nodiscard]] static constexpr float_modes initial() noexcept { return {0x1f80, 0x37f}; }

  // The upper half of MXCSR is always 0, so the second store may overwrite it.
  WEFT_INLINE void read() noexcept { __asm__ __volatile__("stmxcsr %0\n\tfnstcw %1" : "=m"(*this), "=m"(x87)); }

  WEFT_INLINE void replace(const float_modes& current) const noexcept {
    constexpr unsigned flags = 0x3f;
    if ((static_cast<unsigned>(sse ^ current.sse) & ~flags) != 0 || x87 != current.x87) [[unlikely]] {
      const std::uint32_t whole = sse;
      __asm__ __volatile__("ldmxcsr %0\n\tfnclex\n\tfldcw %1" : : "m"(whole), "m"(x87));
    }
  }

  std::uint16_t sse;
  std::uint16_t x87;
};
#else
struct float_modes {
  [[nodiscard]] static float_modes initial() noexcept { return {{}, true}; }
  void read() noexcept {
    fegetmode(&modes);
    is_initial = false;
  }
  void replace(const float_modes& /*current*/) const noexcept { fesetmode(is_initial ? FE_DFL_MODE : &modes); }

  femode_t modes;
  bool is_initial;
};
#endif

struct context {
  // Whether its registers have been saved. Acquire: pairs with the store that ends its switch.
  [[nodiscard]] bool is_saved() const noexcept { return registers.sp.load(std::memory_order_acquire) != nullptr; }

  // Where it has switched away, if `sp` is not 0. Another thread may get a torn one, and must check what it unwinds.
  [[nodiscard]] position saved_position() const noexcept;

  // Only a hint, so it is safe whoever owns the context. Relaxed for the same reason.
  void prefetch_frames() const noexcept {
    const auto top = reinterpret_cast<std::uintptr_t>(registers.sp.load(std::memory_order_relaxed));
    for (std::uintptr_t line = top - 128; line != top + 512; line += 64) {
      __builtin_prefetch(reinterpret_cast<const void*>(line), 1);
    }
  }

  // Reading the modes is slow, so a caller does this as early as it can (yield, pingpong).
  WEFT_INLINE void save(const thread_slots& thread) noexcept {
    caught = thread.exceptions->caught;
    uncaught = static_cast<std::uint8_t>(thread.exceptions->uncaught);
    error_number = *thread.error_number;
    modes.read();
  }

  // `left` has just been saved from this thread.
  WEFT_INLINE void restore(const thread_slots& thread, const context& left) const noexcept {
    thread.exceptions->caught = caught;
    thread.exceptions->uncaught = uncaught;
    *thread.error_number = error_number;
    modes.replace(left.modes);
  }

  // The state that a new goroutine starts with.
  WEFT_INLINE void clear() noexcept {
    caught = nullptr;
    uncaught = 0;
    error_number = 0;
    modes = float_modes::initial();
  }

  // Makes the first switch to it call `entry` on `space`. `entry` calls arrive() first.
  void prepare(stack& space, void (*entry)()) noexcept;

  detail::saved_registers registers;
  void* caught;
  int error_number;
  float_modes modes;
  std::uint8_t uncaught;
};

// True under ASan or TSan. Then every goroutine gets a stack of its own, and every switch goes through jump().
[[nodiscard]] bool is_sanitized() noexcept;

// A thread's own stack, as the sanitizers need it described.
struct thread_stack {
  [[nodiscard]] static thread_stack of_this_thread() noexcept;
  // Tells TSan that the destructors of its thread-locals come after all that goroutines have done on the thread.
  void end() const noexcept;

  const void* bottom;
  std::size_t size;
  void* tsan_fiber;
};

// Switches now, and returns when `from` is resumed. `leaving` and `entering` are null for the thread's own stack.
void jump(context& from, stack* leaving, context& to, stack* entering, const thread_stack& own, bool for_good) noexcept;
void arrive() noexcept;

// Tells the sanitizers that the goroutine on `space` has ended. Call it from another stack.
void forget(stack& space) noexcept;

// Lets the leak checker follow pointers from memory that it knows nothing of.
void add_leak_root(const void* start, std::size_t bytes) noexcept;
void add_leak_roots(const context& parked, stack& space) noexcept;

}  // namespace weft::fiber
