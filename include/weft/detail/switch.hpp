// The switch from one stack to another. The scheduler returns a plan, and the caller carries it out inline.
//
// Invariant: `sp` is null from the moment a context is resumed until its next switch has left its stack. Whoever
// wants to resume it waits for that store, so a goroutine can be published as a waiter before it has stopped running.
#pragma once

#include <atomic>

#include <weft/detail/config.hpp>

namespace weft::detail {

struct saved_registers {
  std::atomic<void*> sp;
  void* ip;
  void* bp;  // compilers do not let an asm clobber their frame and base pointers
  void* bx;
};

// A null `to` means that there is nothing left to do: the caller has been woken already.
struct switch_plan {
  saved_registers* from;
  saved_registers* to;
};

#ifdef WEFT_NATIVE_SWITCH

// While rsp and rip belong to different goroutines, a profiler's unwinder must stop here.
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
#define WEFT_UNWIND_OFF ".cfi_remember_state\n\t.cfi_undefined 16\n\t"
#define WEFT_UNWIND_ON ".cfi_restore_state\n"
#else
#define WEFT_UNWIND_OFF
#define WEFT_UNWIND_ON
#endif

#ifdef __AVX512F__
#define WEFT_AVX512_CLOBBERS                                                                                    \
  , "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", "xmm26", "xmm27", \
      "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7"
#else
#define WEFT_AVX512_CLOBBERS
#endif

#ifdef __APX_F__
#define WEFT_APX_CLOBBERS \
  , "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27", "r28", "r29", "r30", "r31"
#else
#define WEFT_APX_CLOBBERS
#endif

WEFT_INLINE void follow(switch_plan plan) noexcept {
  if (plan.to == nullptr) return;
  // The old sp is stored last, when not even a signal handler can use the old stack. On x86 that store releases.
  __asm__ __volatile__ __inline__(
      "leaq 1f(%%rip), %%rcx\n\t"
      "movq %%rcx, 8(%0)\n\t"
      "movq %%rbp, 16(%0)\n\t"
      "movq %%rbx, 24(%0)\n\t"
      "movq %%rsp, %%rcx\n\t" WEFT_UNWIND_OFF
      "movq (%1), %%rsp\n\t"
      "movq 16(%1), %%rbp\n\t"
      "movq 24(%1), %%rbx\n\t"
      "movq $0, (%1)\n\t"
      "movq %%rcx, (%0)\n\t"
      "notrack jmpq *8(%1)\n\t" WEFT_UNWIND_ON "1:"
      : "+a"(plan.from), "+d"(plan.to)
      :
      : "rcx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "xmm1", "xmm2", "xmm3",
        "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "st",
        "st(1)", "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)", "cc",
        "memory" WEFT_AVX512_CLOBBERS WEFT_APX_CLOBBERS);
}

#undef WEFT_UNWIND_OFF
#undef WEFT_UNWIND_ON
#undef WEFT_AVX512_CLOBBERS
#undef WEFT_APX_CLOBBERS

#else

// The portable scheduler switches by itself, and returns only empty plans.
WEFT_INLINE void follow(switch_plan /*plan*/) noexcept {}

#endif

}  // namespace weft::detail
