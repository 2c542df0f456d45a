// The readers-writer lock. Writers queue on a mutex; the one that holds it then waits for the readers to leave.
#include <weft/shared_mutex.hpp>

#include <weft/detail/waitable.hpp>

namespace weft {

namespace race = detail::race;
using detail::call;
using detail::holding;
using detail::nanos;
using detail::scope;

// For ThreadSanitizer, readers acquire only what writers release on writer_present_, so they do not order each other.

bool shared_mutex::take_shared(call kind) noexcept {
  {
    const scope entered{kind};
    const holding guard{entered.thread(), guard_};
    if (writer_present_) return false;
    ++readers_;
  }
  race::acquire(&writer_present_);
  return true;
}

result<void> shared_mutex::acquire_shared(const context& ctx, nanos deadline) noexcept {
  detail::guarded_case entry{guard_, waiting_readers_, [this] { return !writer_present_; }, [this] { ++readers_; }};
  result<void> outcome = detail::wait_for(entry, detail::wait_reason::read_lock, ctx, deadline);
  if (outcome) race::acquire(&writer_present_);
  return outcome;
}

void shared_mutex::unlock_shared() {
  race::release(&readers_);
  {
    const scope entered{call::stays};
    detail::waking_guard guard{entered.thread(), guard_};
    if (readers_ != 0) {
      if (--readers_ == 0) guard.woken.add_all(waiting_writer_);
      return;
    }
  }
  detail::throw_usage_error("weft: unlock_shared of a shared_mutex that no reader holds");
}

bool shared_mutex::try_lock() noexcept {
  if (!writers_.try_lock()) return false;
  if (!begin_write(false)) {
    writers_.unlock();
    return false;
  }
  race::acquire(&readers_);
  return true;
}

bool shared_mutex::begin_write(bool will_wait) noexcept {
  const scope entered{call::stays};
  const holding guard{entered.thread(), guard_};
  writer_present_ = will_wait || readers_ == 0;
  return readers_ == 0;
}

result<void> shared_mutex::acquire(const context& ctx, nanos deadline) noexcept {
  result<void> outcome = writers_.acquire(ctx, deadline, detail::wait_reason::write_lock);
  if (outcome && !begin_write(true)) {
    detail::guarded_case drained{guard_, waiting_writer_, [this] { return readers_ == 0; }, [] {}};
    outcome = detail::wait_for(drained, detail::wait_reason::write_lock, ctx, deadline);
    if (!outcome) end_write(false);
  }
  if (outcome) race::acquire(&readers_);
  return outcome;
}

bool shared_mutex::end_write(bool must_hold) noexcept {
  const scope entered{call::stays};
  detail::waking_guard guard{entered.thread(), guard_};
  if (must_hold && (!writer_present_ || readers_ != 0)) return false;
  writer_present_ = false;
  while (detail::waiter* const reader = waiting_readers_.take()) {
    ++readers_;
    guard.woken.add(*reader);
  }
  // Under guard_, so that nobody can get in, and then destroy the lock, before this has let go of it all.
  writers_.unlock();
  return true;
}

void shared_mutex::unlock() {
  race::release(&writer_present_);
  race::release(&readers_);
  if (!end_write(true)) detail::throw_usage_error("weft: unlock of a shared_mutex that no writer holds");
}

}  // namespace weft
