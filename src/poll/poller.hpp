// The epoll set that an idle thread sleeps in, with an alarm and a way to interrupt it.
//
// Invariants: at most one thread, the watcher, blocks in it. alarm_lock_ guards the timer descriptor and writes to
// alarm_ and rings_at_. Anyone may bring the alarm forward without waking the watcher; only the watcher forgets one
// that has rung.
//
// A sleeping thread takes tens of microseconds to wake. So the alarm rings early, by about as long as that has lately
// taken, and the watcher polls through whatever is left.
#pragma once

#include <atomic>

#include <weft/detail/waiter.hpp>

#include "os/clock.hpp"
#include "os/futex.hpp"

namespace weft::poll {

struct descriptor;

class poller {
 public:
  // Returns an errno value, or 0. Its descriptors are never closed.
  [[nodiscard]] int open() noexcept;
  // For one that is not open: takes the descriptors of one that has not been used.
  void take_over(const poller& opened) noexcept;

  // Adds a record to the set, changes it or removes it, as epoll_ctl does. Returns an errno value, or 0.
  [[nodiscard]] int control(int operation, const descriptor& record) const noexcept;

  // The registry counts the records that are in the set.
  void count(int change) noexcept { size_.fetch_add(change, std::memory_order_relaxed); }

  // Takes the waiters of the descriptors that have become ready. Returns whether it has used up the alarm or an
  // interruption.
  bool collect(detail::thread_state& thread, detail::wake_list& woken) const noexcept {
    return collect(thread, woken, 0);
  }

  // For the watcher: the same, having waited for an event, interrupt() or `deadline`. It may return early. Returns
  // the time.
  [[nodiscard]] os::nanos wait(detail::thread_state& thread, detail::wake_list& woken, os::nanos deadline,
                               os::nanos now) noexcept;

  // Whether any descriptor is registered. A hint, or ordered by the caller's fence.
  [[nodiscard]] bool is_in_use() const noexcept { return size_.load(std::memory_order_relaxed) != 0; }

  // Makes the current or the next wait() return.
  void interrupt() const noexcept;

  // Makes sure that the alarm rings at `deadline` or before.
  void wake_by(os::nanos deadline) noexcept;

  // For the watcher, before it looks for the next deadline.
  void forget_past_alarm(os::nanos now) noexcept;

 private:
  bool collect(detail::thread_state& thread, detail::wake_list& woken, int timeout) const noexcept;

  std::atomic<int> size_{0};
  int epoll_ = -1;
  int interrupter_ = -1;
  int timer_ = -1;
  bool rang_early_ = false;  // the watcher's
  os::lock alarm_lock_;
  std::atomic<os::nanos> alarm_{os::never};
  std::atomic<os::nanos> rings_at_{os::never};
  std::atomic<os::nanos> lead_{0};  // only the watcher writes it
};

}  // namespace weft::poll
