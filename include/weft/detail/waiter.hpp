// The one way to wait. A goroutine or plain thread puts a waiter, which lives on its stack, in an object's queue and
// parks; a waker takes the waiter out, completes its operation and readies it. Nobody wakes to retry.
//
// Invariants: the object's lock guards its queues. A wait with several ways to end shares one claim among its
// waiters, and only the waker that wins the claim may ready it. After that the waker leaves the waiter alone.
#pragma once

#include <atomic>
#include <cstdint>

#include <weft/detail/peekable.hpp>
#include <weft/detail/scope.hpp>

namespace weft::detail {

enum class wait_reason : std::uint8_t {
  chan_receive,
  chan_send,
  chan_receive_nil,
  chan_send_nil,
  select,
  select_no_cases,
  sleep,
  semaphore,
  mutex,
  write_lock,
  read_lock,
  condition,
  wait_group,
  future,
  context,
  io,
};

class wait_claim {
 public:
  // True for the first caller only. Relaxed: results travel with ready(), or under the object's lock.
  [[nodiscard]] bool win(const void* contender) noexcept {
    const void* expected = nullptr;
    return winner_.compare_exchange_strong(expected, contender, std::memory_order_relaxed);
  }
  [[nodiscard]] const void* winner() const noexcept { return winner_.load(std::memory_order_relaxed); }

  // A wait may be won while it is still joining its other queues. The winner waits that out before it goes on,
  // since it may then destroy those queues' objects. Release and acquire order the joining before that.
  void finish_joining() noexcept { joining_.store(false, std::memory_order_release); }
  void await_joined() const noexcept {
    for (unsigned round = 0; joining_.load(std::memory_order_acquire); ++round) real_atomics::back_off(round);
  }

 private:
  std::atomic<const void*> winner_{nullptr};
  std::atomic<bool> joining_{true};
};

struct waiter {
  waiter* previous;
  waiter* next;
  goroutine* owner;
  wait_claim* claim;  // null if only this queue can end the wait
  void* data;         // the object's own: where the value is, or is to go
  bool linked;
  bool succeeded;  // the object's own: false for a wake-up by close()
};

class wait_queue {
 public:
  // Without the lock it is a hint.
  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }

  // Whether any waiter is queued or has yet to withdraw: the object must outlive them.
  [[nodiscard]] bool in_use() const noexcept { return first_ != nullptr || passed_over_ != 0; }

  // Whether a waiter that was passed over has yet to withdraw.
  [[nodiscard]] bool awaits_withdrawal() const noexcept { return passed_over_ != 0; }

  // How many waiters have ever joined.
  [[nodiscard]] std::uint32_t arrivals() const noexcept { return arrivals_; }

  // Whether a waiter outside the wait with claim `own` could be taken.
  [[nodiscard]] bool has_partner(const wait_claim* own) const noexcept {
    for (const waiter* each = first_; each != nullptr; each = each->next) {
      if (each->claim == nullptr || (each->claim != own && each->claim->winner() == nullptr)) return true;
    }
    return false;
  }

  void push_back(waiter& added) noexcept { link(added, last_, nullptr); }
  void push_front(waiter& added) noexcept { link(added, nullptr, first_); }

  // Removes the first waiter whose wait can still be ended here, and wins its claim. Null if there is none.
  [[nodiscard]] waiter* take() noexcept {
    while (waiter* const front = first_) {
      unlink(*front);
      if (front->claim == nullptr || front->claim->win(front)) return front;
      ++passed_over_;
    }
    return nullptr;
  }

  // For a waiter whose wait ended elsewhere.
  void withdraw(waiter& leaving) noexcept {
    if (leaving.linked) {
      unlink(leaving);
    } else {
      --passed_over_;
    }
  }

 private:
  void set_after(waiter* previous, waiter* next) noexcept {
    if (previous != nullptr) {
      previous->next = next;
    } else {
      first_ = next;
    }
  }

  void link(waiter& added, waiter* previous, waiter* next) noexcept {
    added.previous = previous;
    added.next = next;
    added.linked = true;
    set_after(previous, &added);
    (next != nullptr ? next->previous : last_) = &added;
    ++arrivals_;
  }

  void unlink(waiter& leaving) noexcept {
    set_after(leaving.previous, leaving.next);
    (leaving.next != nullptr ? leaving.next->previous : last_) = leaving.previous;
    leaving.linked = false;
  }

  peekable<waiter*> first_;
  waiter* last_ = nullptr;
  std::uint32_t passed_over_ = 0;
  std::uint32_t arrivals_ = 0;
};

// Makes a waiting goroutine runnable, or wakes a waiting plain thread. Never switches. Call with no lock held.
void ready(thread_state& thread, goroutine& woken) noexcept;

// Queues `self` at the back, releases `lock`, and plans the switch away. The wait ends only through this queue.
[[nodiscard]] switch_plan park_in(thread_state& thread, biased_lock& lock, wait_queue& queue, waiter& self,
                                  wait_reason reason) noexcept;

// Waiters that were taken under a lock, to be readied in order once it is released.
class wake_list {
 public:
  void add(waiter& taken) noexcept {
    taken.next = nullptr;
    (first_ != nullptr ? last_->next : first_) = &taken;
    last_ = &taken;
  }

  void add_all(wait_queue& queue) noexcept {
    while (waiter* const taken = queue.take()) add(*taken);
  }

  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }

  // Null when none is left.
  [[nodiscard]] goroutine* pop() noexcept {
    const waiter* const front = first_;
    if (front == nullptr) return nullptr;
    first_ = front->next;
    return front->owner;
  }

  void wake(thread_state& thread) noexcept {
    while (first_ != nullptr) {
      if (first_->claim != nullptr) first_->claim->await_joined();
      ready(thread, *pop());
    }
  }

 private:
  waiter* first_ = nullptr;
  waiter* last_ = nullptr;
};

// Holds a lock to the end of a block, and then readies the waiters that were taken under it.
class waking_guard {
 public:
  WEFT_INLINE waking_guard(thread_state& thread, biased_lock& lock) noexcept : thread_(thread), lock_(lock) {
    lock_.lock(thread_);
  }
  waking_guard(const waking_guard&) = delete;
  waking_guard& operator=(const waking_guard&) = delete;
  WEFT_INLINE ~waking_guard() {
    lock_.unlock(thread_);
    woken.wake(thread_);
  }

  wake_list woken;

 private:
  thread_state& thread_;
  biased_lock& lock_;
};

}  // namespace weft::detail
