// A lock for many readers or one writer.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <shared_mutex>

#include <weft/clock.hpp>
#include <weft/context.hpp>
#include <weft/detail/peekable.hpp>
#include <weft/detail/waiter.hpp>
#include <weft/error.hpp>
#include <weft/mutex.hpp>

namespace weft {

// A lock for many readers or one writer.
// A waiting writer holds back new readers, and its unlock() admits all of them before the next writer.
// So a reader must not lock twice: a writer may come between.
class shared_mutex : public detail::timed_locking<shared_mutex> {
 public:
  constexpr shared_mutex() noexcept = default;
  shared_mutex(const shared_mutex&) = delete;
  shared_mutex& operator=(const shared_mutex&) = delete;
  ~shared_mutex();

  using timed_locking::lock;

  void lock() noexcept { static_cast<void>(acquire({}, detail::never)); }
  [[nodiscard]] bool try_lock() noexcept;
  // Does not wait. Throws usage_error unless a writer holds the lock.
  void unlock();

  void lock_shared() noexcept {
    if (!take_shared(detail::call::may_wait)) static_cast<void>(acquire_shared({}, detail::never));
  }
  [[nodiscard]] result<void> lock_shared(const context& ctx) noexcept { return acquire_shared(ctx, detail::never); }
  [[nodiscard]] bool try_lock_shared() noexcept { return take_shared(detail::call::stays); }

  template <class Rep, class Period>
  [[nodiscard]] bool try_lock_shared_for(std::chrono::duration<Rep, Period> timeout) noexcept {
    return try_lock_shared() || acquire_shared({}, detail::deadline_after(timeout)).has_value();
  }

  template <class Duration>
  [[nodiscard]] bool try_lock_shared_until(steady_time<Duration> deadline) noexcept {
    return try_lock_shared() || acquire_shared({}, detail::to_nanos(deadline)).has_value();
  }

  // Does not wait. Throws usage_error unless a reader holds the lock.
  void unlock_shared() {
    detail::race::release(&readers_);
    bool was_held = true;
    {
      const detail::scope entered{detail::call::stays};
      if (stripes_ != nullptr && leave_stripes(entered.thread())) return;
      guard_.lock(entered.thread());
      if (readers_ != 0 && waiting_writer_.empty()) [[likely]] {
        --readers_;
        guard_.unlock(entered.thread());
      } else {
        was_held = release_to_writer(entered.thread());
      }
    }
    if (!was_held) detail::throw_usage_error("weft: unlock_shared of a shared_mutex that no reader holds");
  }

 private:
  friend timed_locking;
  class reader_stripes;

  [[nodiscard]] result<void> acquire(const context& ctx, detail::nanos deadline) noexcept;
  [[nodiscard]] result<void> acquire_shared(const context& ctx, detail::nanos deadline) noexcept;

  // For ThreadSanitizer, readers acquire only what writers release on writer_present_, so they do not order each other.
  [[nodiscard]] WEFT_INLINE bool take_shared(detail::call kind) noexcept {
    bool wants_stripes = false;
    {
      const detail::scope entered{kind};
      if (stripes_ == nullptr || !enter_stripes(entered.thread())) [[likely]] {
        const detail::holding guard{entered.thread(), guard_};
        if (writer_present_) return false;
        ++readers_;
        wants_stripes = last_reader_ != entered.thread().number && count_meeting(entered.thread());
      }
    }
    if (wants_stripes) add_stripes();
    detail::race::acquire(&writer_present_);
    return true;
  }

  // Releases guard_. False if no reader held the lock.
  [[nodiscard]] bool release_to_writer(detail::thread_state& thread) noexcept;
  // These two return false if readers_ must count the reader instead.
  [[nodiscard]] bool enter_stripes(detail::thread_state& thread) noexcept;
  [[nodiscard]] bool leave_stripes(detail::thread_state& thread) noexcept;
  // Under guard_. True if the lock would now do better with stripes, and has none.
  [[nodiscard]] bool count_meeting(const detail::thread_state& thread) noexcept;
  void add_stripes() noexcept;
  // Under guard_: makes readers_ the count of all readers.
  void gather_readers() noexcept;
  // True if no reader holds the lock. Holds back new readers then, or if the writer `will_wait`.
  [[nodiscard]] bool begin_write(bool will_wait) noexcept;
  // Lets in the waiting readers and then the next writer. With `must_hold`, false unless a writer holds the lock.
  bool end_write(bool must_hold) noexcept;

  mutex writers_;  // held by the one writer that holds the lock or is next
  detail::biased_lock guard_;
  detail::peekable<reader_stripes*> stripes_;  // set once, when readers on several cores have kept meeting
  std::size_t readers_ = 0;                    // but for those in the stripes
  std::uint32_t last_reader_ = 0;              // a thread's number
  std::uint16_t meetings_ = 0;                 // how often that has changed since the last writer
  bool writer_present_ = false;
  detail::wait_queue waiting_readers_;
  detail::wait_queue waiting_writer_;
};

}  // namespace weft
