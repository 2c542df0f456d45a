// Something that happens once, and the waiters for it.
#pragma once

#include <atomic>

#include <weft/detail/selection.hpp>
#include <weft/detail/waiter.hpp>

namespace weft::detail {

class event {
 public:
  // Wakes every waiter. The caller keeps the event alive until this returns.
  void set() noexcept;

  // Acquire: pairs with the store in set(), and sees what came before it.
  [[nodiscard]] bool is_set() const noexcept {
    const bool happened = set_.load(std::memory_order_acquire);
    if (happened) race::acquire(this);
    return happened;
  }

  class occurrence : public wait_case {
   public:
    explicit occurrence(event& awaited) noexcept : event_(&awaited) {
      lock = &awaited.lock_;
      queue = &awaited.waiters_;
      stays_ready = true;
    }
    void look() noexcept { looks_ready = is_ready(); }
    [[nodiscard]] bool attempt(wake_list& /*woken*/) noexcept final { return event_->is_set(); }
    [[nodiscard]] bool is_ready() const noexcept final { return event_->is_set(); }
    // Call once this case has been chosen, outside the scope.
    void conclude() const noexcept { race::acquire(event_); }

   private:
    event* event_;
  };

 private:
  biased_lock lock_;
  std::atomic<bool> set_{false};
  wait_queue waiters_;
};

}  // namespace weft::detail
