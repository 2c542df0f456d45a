// Mutexes that park the goroutine instead of blocking its thread.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include <weft/clock.hpp>
#include <weft/context.hpp>
#include <weft/detail/peekable.hpp>
#include <weft/detail/waiter.hpp>
#include <weft/error.hpp>

namespace weft {
namespace detail {

// The waiting forms of locking, for a Lock that has acquire(ctx, deadline).
template <class Lock>
class timed_locking {
 public:
  // Waits for the lock, unless `ctx` ends first.
  [[nodiscard]] result<void> lock(const context& ctx) noexcept { return self().acquire(ctx, never); }

  template <class Rep, class Period>
  [[nodiscard]] bool try_lock_for(std::chrono::duration<Rep, Period> timeout) noexcept {
    return self().try_lock() || self().acquire({}, deadline_after(timeout)).has_value();
  }

  template <class Duration>
  [[nodiscard]] bool try_lock_until(steady_time<Duration> deadline) noexcept {
    return self().try_lock() || self().acquire({}, to_nanos(deadline)).has_value();
  }

 private:
  friend Lock;
  constexpr timed_locking() noexcept = default;
  [[nodiscard]] Lock& self() noexcept { return static_cast<Lock&>(*this); }
};

}  // namespace detail

// A lock whose waiters park.
// A newcomer may overtake a woken waiter, until a waiter has lost for 1 ms: then unlock() hands the mutex to
// that one. Any goroutine or thread may unlock it.
class mutex : public detail::timed_locking<mutex> {
 public:
  constexpr mutex() noexcept = default;
  mutex(const mutex&) = delete;
  mutex& operator=(const mutex&) = delete;
  ~mutex() = default;

  using timed_locking::lock;

  void lock() noexcept {
    if (!take(detail::call::may_wait)) [[unlikely]] {
      static_cast<void>(contend({}, detail::never, detail::wait_reason::mutex));
    }
  }

  [[nodiscard]] bool try_lock() noexcept { return take(detail::call::stays); }

  // Does not wait. Throws usage_error if the mutex is not locked.
  void unlock() {
    detail::race::release(this);
    bool was_held = true;
    {
      const detail::scope entered{detail::call::stays};
      guard_.lock(entered.thread());
      if (held_ && (waiters_.empty() || waking_)) [[likely]] {
        held_ = false;
        guard_.unlock(entered.thread());
      } else {
        was_held = release_to_waiter(entered.thread());
      }
    }
    if (!was_held) detail::throw_usage_error("weft: unlock of a mutex that is not locked");
  }

 private:
  friend timed_locking;
  friend class recursive_mutex;
  friend class shared_mutex;
  class contender;

  WEFT_INLINE bool take(detail::call kind) noexcept {
    {
      const detail::scope entered{kind};
      const detail::holding guard{entered.thread(), guard_};
      if (held_) return false;
      held_ = true;
    }
    detail::race::acquire(this);
    return true;
  }

  [[nodiscard]] result<void> acquire(const context& ctx, detail::nanos deadline,
                                     detail::wait_reason reason = detail::wait_reason::mutex) noexcept;
  [[nodiscard]] result<void> contend(const context& ctx, detail::nanos deadline, detail::wait_reason reason) noexcept;
  [[nodiscard]] bool take_by_spinning() noexcept;
  [[nodiscard]] bool take_during_exit() noexcept;
  // Releases guard_. False if the mutex was not locked.
  [[nodiscard]] bool release_to_waiter(detail::thread_state& thread) noexcept;

  detail::biased_lock guard_;
  detail::peekable<bool> held_;
  bool waking_ = false;    // a woken waiter is on its way to try again, so unlock() need not wake another
  bool handed_ = false;    // it is held for a goroutine that has yet to run
  bool starving_ = false;  // unlock() hands the mutex over
  std::atomic<std::uint8_t> extra_spins_{1};
  detail::wait_queue waiters_;
};

// A mutex that its holder, a goroutine or a plain thread, may lock again.
class recursive_mutex : public detail::timed_locking<recursive_mutex> {
 public:
  using timed_locking::lock;

  void lock() noexcept { static_cast<void>(acquire({}, detail::never)); }
  [[nodiscard]] bool try_lock() noexcept;

  // Does not wait. Throws usage_error unless the caller holds the mutex.
  void unlock();

 private:
  friend timed_locking;

  [[nodiscard]] result<void> acquire(const context& ctx, detail::nanos deadline) noexcept;

  mutex mutex_;
  std::atomic<std::uint64_t> holder_{0};
  std::size_t depth_ = 0;
};

}  // namespace weft
