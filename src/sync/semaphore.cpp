// The semaphore. Invariant: while a waiter that can be taken is queued, there are no permits.
#include <weft/semaphore.hpp>

#include <weft/detail/waitable.hpp>

namespace weft {

bool semaphore::take(detail::call kind) noexcept {
  {
    const detail::scope entered{kind};
    const detail::holding guard{entered.thread(), guard_};
    if (permits_ == 0) return false;
    --permits_;
  }
  detail::race::acquire(this);
  return true;
}

result<void> semaphore::await(const context& ctx, detail::nanos deadline) noexcept {
  detail::guarded_case permit{guard_, waiters_, [this] { return permits_ != 0; }, [this] { --permits_; }};
  result<void> outcome = detail::wait_for(permit, detail::wait_reason::semaphore, ctx, deadline);
  if (outcome) detail::race::acquire(this);
  return outcome;
}

void semaphore::give(std::int64_t permits) noexcept {
  detail::race::release(this);
  const detail::scope entered{detail::call::stays};
  detail::waking_guard guard{entered.thread(), guard_};
  for (; permits != 0; --permits) {
    detail::waiter* const first = waiters_.take();
    if (first == nullptr) break;
    guard.woken.add(*first);
  }
  permits_ = detail::saturating_add(permits_, permits);
}

}  // namespace weft
