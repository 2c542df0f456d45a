// The epoll sets that an idle thread sleeps in, with an alarm and a way to interrupt it.
//
// The kernel takes a set's lock for each event and each poll, so there is a set for every few processors. A
// descriptor's number decides which it is in. The alarm and the interruption are in the first.
//
// Invariants: at most one thread, the watcher, blocks in it. alarm_lock_ guards the timer descriptor and writes to
// alarm_ and rings_at_. Anyone may bring the alarm forward without waking the watcher; only the watcher forgets one
// that has rung.
//
// A sleeping thread takes tens of microseconds to wake. So the alarm rings early, by about as long as that has lately
// taken, and the watcher polls through whatever is left.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include <weft/detail/waiter.hpp>

#include "os/clock.hpp"
#include "os/futex.hpp"

namespace weft::poll {

struct descriptor;

class poller {
 public:
  // Returns an errno value, or 0. Its descriptors are never closed.
  [[nodiscard]] int open(std::uint32_t processors) noexcept;
  // For one that is not open: takes the descriptors of one that has not been used.
  void take_over(const poller& opened) noexcept;

  // Adds a record to its set, changes it or removes it, as epoll_ctl does. Returns an errno value, or 0.
  [[nodiscard]] int control(int operation, const descriptor& record) const noexcept;

  // The registry counts the records that are in the sets.
  void count(int change) noexcept { size_.fetch_add(change, std::memory_order_relaxed); }

  // Takes the waiters of the descriptors that have become ready. Returns whether it has used up the alarm or an
  // interruption.
  bool collect(detail::thread_state& thread, detail::wake_list& woken) const noexcept;

  // The same, from only the set that falls to this processor.
  bool collect_share(detail::thread_state& thread, detail::wake_list& woken, std::uint32_t processor) const noexcept;
  [[nodiscard]] bool is_divided() const noexcept { return set_count_ > 1; }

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
  static constexpr std::uint32_t processors_per_set = 8;
  static constexpr std::uint32_t most_sets = 32;

  [[nodiscard]] std::span<const int> sets() const noexcept { return {sets_.data(), set_count_}; }
  void await_events(detail::thread_state& thread, detail::wake_list& woken) const noexcept;

  std::array<int, most_sets> sets_{};
  std::uint32_t set_count_ = 0;
  int interrupter_ = -1;
  int timer_ = -1;
  alignas(64) std::atomic<int> size_{0};
  bool rang_early_ = false;  // the watcher's
  os::lock alarm_lock_;
  std::atomic<os::nanos> alarm_{os::never};
  std::atomic<os::nanos> rings_at_{os::never};
  std::atomic<os::nanos> lead_{0};  // only the watcher writes it
};

}  // namespace weft::poll
