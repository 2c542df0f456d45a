// Where a thread or a goroutine is: the registers from which its stack can be unwound.
#pragma once

#include <ucontext.h>

#include <atomic>
#include <cstdint>

#include <weft/detail/config.hpp>

namespace weft::fiber {

// A register that is not known is 0.
struct position {
  // Good for as long as the calling function has not returned.
  [[nodiscard]] WEFT_INLINE static position here() noexcept {
    position now;
#if defined(__x86_64__)
    __asm__ __volatile__("movq %%rsp, %1\n\tmovq %%rbp, %2\n\tleaq 0(%%rip), %0"
                         : "=a"(now.pc), "=c"(now.sp), "=d"(now.fp));
#else
    // The clobber makes the function save its return address first.
    __asm__ __volatile__("mov %2, x29\n\tmov %1, sp\n\tadr %0, ." : "=r"(now.pc), "=r"(now.sp), "=r"(now.fp) : : "x30");
#endif
    return now;
  }

  // Of the code that a signal has interrupted; `context` is the handler's third argument.
  [[nodiscard]] static position interrupted(const void* context) noexcept {
    const mcontext_t& saved = static_cast<const ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
    const auto value = [&](int index) { return static_cast<std::uintptr_t>(saved.gregs[index]); };
    return {.pc = value(REG_RIP), .sp = value(REG_RSP), .fp = value(REG_RBP)};
#else
    return {.pc = saved.pc, .sp = saved.sp, .fp = saved.regs[29], .link = saved.regs[30]};
#endif
  }

  std::uintptr_t pc = 0;
  std::uintptr_t sp = 0;
  std::uintptr_t fp = 0;
  std::uintptr_t link = 0;  // AArch64's return address, until a function saves it
};

// Where a thread sleeps inside the runtime, for dumps. Only that thread writes it.
class resting_place {
 public:
  // Publishes a position for as long as it lives, unless an outer one has.
  class mark {
   public:
    mark(resting_place& place, const position& at) noexcept : place_(place.read().sp == 0 ? &place : nullptr) {
      if (place_ == nullptr) return;
      place.pc_.store(at.pc, std::memory_order_relaxed);
      place.fp_.store(at.fp, std::memory_order_relaxed);
      place.link_.store(at.link, std::memory_order_relaxed);
      place.sp_.store(at.sp, std::memory_order_release);  // pairs with read(), and publishes the other three
    }
    mark(const mark&) = delete;
    mark& operator=(const mark&) = delete;
    ~mark() {
      if (place_ != nullptr) place_->sp_.store(0, std::memory_order_relaxed);  // readers check what they unwind
    }

   private:
    resting_place* place_;
  };

  // Its `sp` is 0 if the thread is not resting.
  [[nodiscard]] position read() const noexcept {
    const std::uintptr_t sp = sp_.load(std::memory_order_acquire);
    return {pc_.load(std::memory_order_relaxed), sp, fp_.load(std::memory_order_relaxed),
            link_.load(std::memory_order_relaxed)};
  }

 private:
  std::atomic<std::uintptr_t> pc_{0};
  std::atomic<std::uintptr_t> sp_{0};
  std::atomic<std::uintptr_t> fp_{0};
  std::atomic<std::uintptr_t> link_{0};
};

}  // namespace weft::fiber
