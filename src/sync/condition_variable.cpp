// The condition variable.
#include <weft/condition_variable.hpp>

namespace weft {
namespace {

// Unlocks the mutex only once it has joined the queue, so that no notification falls between.
class notification final : public detail::wait_case {
 public:
  notification(detail::biased_lock& guard, detail::wait_queue& waiters, mutex& held) noexcept : mutex_(&held) {
    lock = &guard;
    queue = &waiters;
    wants_notice = true;
  }

  void before_parking() noexcept override {
    mutex_->unlock();
    unlocked = true;
  }

  bool unlocked = false;

 private:
  mutex* mutex_;
};

}  // namespace

// A waiter that a notification must not miss joined before it unlocked the mutex, so the hint shows it.

void condition_variable::notify_one() noexcept {
  const detail::scope entered{detail::call::stays};
  if (waiters_.empty()) return;
  detail::waking_guard guard{entered.thread(), guard_};
  if (detail::waiter* const first = waiters_.take()) guard.woken.add(*first);
}

void condition_variable::notify_all() noexcept {
  const detail::scope entered{detail::call::stays};
  if (waiters_.empty()) return;
  detail::waking_guard guard{entered.thread(), guard_};
  guard.woken.add_all(waiters_);
}

result<void> condition_variable::await(lock_type& lock, const context& ctx, detail::nanos deadline) {
  if (!lock.owns_lock()) detail::throw_usage_error("weft: a wait on a condition_variable needs the mutex locked");
  notification notified{guard_, waiters_, *lock.mutex()};
  detail::race::release(lock.mutex());
  result<void> outcome = detail::wait_for(notified, detail::wait_reason::condition, ctx, deadline);
  if (notified.unlocked) lock.mutex()->lock();
  return outcome;
}

}  // namespace weft
