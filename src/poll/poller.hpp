// The epoll set that an idle thread sleeps in, with an alarm and a way to interrupt it.
//
// Invariants: at most one thread, the watcher, blocks in it. alarm_lock_ guards the timer descriptor and writes to
// alarm_. Anyone may bring the alarm forward without waking the watcher; only the watcher forgets one that has rung.
#pragma once

#include <atomic>

#include <weft/detail/waiter.hpp>

#include "os/clock.hpp"
#include "os/futex.hpp"
#include "poll/registry.hpp"

namespace weft::poll {

class poller {
 public:
  // Ends the process if the descriptors cannot be had.
  void open() noexcept;

  // Takes the waiters of the descriptors that have become ready. With `block`, which is for the watcher, it first
  // waits for an event, the alarm or interrupt(). Returns whether it has used up one of the last two.
  bool collect(detail::thread_state& thread, detail::wake_list& woken, bool block) noexcept;

  // Whether any descriptor is registered. A hint, or ordered by the caller's fence.
  [[nodiscard]] bool is_in_use() const noexcept { return !descriptors.empty(); }

  // Whether any goroutine or thread waits for a descriptor. For the deadlock check; it may be slow.
  [[nodiscard]] bool has_waiters(detail::thread_state& thread) const noexcept {
    return is_in_use() && any_descriptor_has_waiters(thread);
  }

  // Makes the current or the next blocking collect() return.
  void interrupt() const noexcept;

  // Makes sure that the alarm rings at `deadline` or before.
  void wake_by(os::nanos deadline) noexcept;

  // For the watcher, before it looks for the next deadline.
  void forget_past_alarm(os::nanos now) noexcept;

  // Whether netpolldebug is set. It does not change after open().
  [[nodiscard]] bool logs() const noexcept { return logs_; }

  registry descriptors;

 private:
  bool logs_ = false;
  int epoll_ = -1;
  int interrupter_ = -1;
  int timer_ = -1;
  os::lock alarm_lock_;
  std::atomic<os::nanos> alarm_{os::never};
};

}  // namespace weft::poll
