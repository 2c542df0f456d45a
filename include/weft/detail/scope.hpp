// Entering and leaving the runtime. Every weft call opens a scope on its thread's record.
//
// Invariants: a thread touches its P, and takes runtime locks, only inside a scope. Inside one it is neither
// suspended nor relieved of its P. Entering is a plain store and a plain load: a thread that wants to act on
// another's P sets request::frozen and pays for the ordering with a heavy fence.
#pragma once

#include <atomic>
#include <cstdint>

#include <weft/detail/atomics.hpp>
#include <weft/detail/biased_lock.hpp>
#include <weft/detail/config.hpp>
#include <weft/detail/race.hpp>
#include <weft/detail/switch.hpp>
#include <weft/detail/thread_state.hpp>

namespace weft::detail {

struct goroutine;

extern "C" [[gnu::tls_model("initial-exec")]] __thread thread_state* weft_this_thread;

// The calling thread's record, or null. Compilers assume that a function stays on one thread and keep the address of
// a thread-local across calls, so this one is read where they cannot see it.
#ifdef WEFT_NATIVE_SWITCH
WEFT_INLINE thread_state* this_thread() noexcept {
  thread_state* state;
  __asm__ __volatile__ __inline__("movq weft_this_thread@gottpoff(%%rip), %0\n\tmovq %%fs:(%0), %0"
                                  : "=r"(state)
                                  :
                                  : "memory");
  return state;
}
#else
[[nodiscard]] thread_state* this_thread() noexcept;
#endif

// Gives a plain thread its record.
[[gnu::cold]] thread_state* attach_thread() noexcept;

enum class call : std::uint8_t {
  stays,
  may_wait,
  uncounted,  // it stays, and the monitor must not take it for progress: a retry, or a mere look
};

// Acts on the thread's requests. A call that may wait can come back on another thread, which is returned.
thread_state* serve_requests(thread_state& thread, call kind, bool nested) noexcept;

class scope {
 public:
  WEFT_INLINE explicit scope(call kind) noexcept {
    race::hide();
    thread_ = this_thread();
    if (thread_ == nullptr) [[unlikely]] {
      thread_ = attach_thread();
    }
    // Relaxed: this thread is the only writer, and the fence orders what others need.
    nested_ = thread_->in_runtime.load(std::memory_order_relaxed);
    thread_->in_runtime.store(true, std::memory_order_relaxed);
    if (kind != call::uncounted) {
      thread_->calls.store(thread_->calls.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    }
    // Pairs with the heavy fence in freeze: either that sees in_runtime, or this sees its request.
    real_atomics::light_fence();
    const unsigned relevant = kind == call::may_wait ? 0xffU : request::frozen | request::fence | request::give_way;
    // Acquire: pairs with the release that ends a freeze, and sees what was done to the P meanwhile.
    if ((thread_->requests.load(std::memory_order_acquire) & relevant) != 0) [[unlikely]] {
      thread_ = serve_requests(*thread_, kind, nested_);
    }
  }

  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;

  WEFT_INLINE ~scope() {
    // Release: publishes the P's state to a thread that freezes this one.
    if (!nested_) [[likely]] {
      thread_->in_runtime.store(false, std::memory_order_release);
    }
    race::show();
  }

  [[nodiscard]] WEFT_INLINE thread_state& thread() const noexcept { return *thread_; }

  // Carries out a plan from the scheduler, and returns when the caller runs again, perhaps on another thread.
  WEFT_INLINE void switch_away(switch_plan plan) noexcept {
    // A scope nests when a channel, with its lock held, runs a move constructor that calls weft.
    WEFT_CHECK(!nested_ || plan.to == nullptr, "a value's move constructor or destructor waited inside a channel");
    follow(plan);
    thread_ = this_thread();
  }

 private:
  thread_state* thread_;
  bool nested_;
};

// Holds a biased_lock to the end of a block.
class holding {
 public:
  WEFT_INLINE holding(thread_state& thread, biased_lock& lock) noexcept : thread_(thread), lock_(lock) {
    lock_.lock(thread_);
  }
  holding(const holding&) = delete;
  holding& operator=(const holding&) = delete;
  WEFT_INLINE ~holding() { lock_.unlock(thread_); }

 private:
  thread_state& thread_;
  biased_lock& lock_;
};

}  // namespace weft::detail
