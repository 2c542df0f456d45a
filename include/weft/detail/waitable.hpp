// The lock and queue inside each of weft's locks and counters.
#pragma once

#include <concepts>

#include <weft/detail/selection.hpp>
#include <weft/detail/waiter.hpp>

namespace weft::detail {

// Called by a destructor. Returns when the waiters that gave up have finished withdrawing from `queue`.
void await_withdrawals(biased_lock& lock, const wait_queue& queue) noexcept;

// A case made of two functions that run under the lock: whether it could proceed, and proceeding.
template <std::predicate Test, std::invocable Act>
class guarded_case final : public wait_case {
 public:
  guarded_case(biased_lock& guard, wait_queue& waiters, Test test, Act act) noexcept : test_(test), act_(act) {
    lock = &guard;
    queue = &waiters;
  }

  [[nodiscard]] bool is_ready() const noexcept override { return test_(); }

  [[nodiscard]] bool attempt(wake_list& /*woken*/) noexcept override {
    if (!test_()) return false;
    act_();
    return true;
  }

 private:
  Test test_;
  Act act_;
};

}  // namespace weft::detail
