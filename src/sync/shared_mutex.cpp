// The readers-writer lock. Writers queue on a mutex; the one that holds it then waits for the readers to leave.
#include <weft/shared_mutex.hpp>

#include <memory>
#include <new>
#include <utility>

#include <weft/detail/waitable.hpp>

#include "sched/lifetime.hpp"
#include "sync/reader_stripes.hpp"

namespace weft {

namespace race = detail::race;
using detail::call;
using detail::holding;
using detail::nanos;
using detail::scope;

// During exit, goroutines may still be using a static one. Its stripes then stay, on a list that leak checkers follow.
shared_mutex::~shared_mutex() {
  static constinit std::atomic<reader_stripes*> outlived{nullptr};
  const race::hidden hidden;
  reader_stripes* const stripes = stripes_;
  if (stripes == nullptr) return;
  if (sched::exiting.load()) {
    stripes->outlived_before = outlived.exchange(stripes);
  } else {
    delete stripes;
  }
}

bool shared_mutex::enter_stripes(detail::thread_state& thread) noexcept {
  return static_cast<reader_stripes*>(stripes_)->enter(thread);
}

bool shared_mutex::leave_stripes(detail::thread_state& thread) noexcept {
  return static_cast<reader_stripes*>(stripes_)->leave(thread);
}

// Opening and closing the stripes costs a few cache misses for each, and a meeting costs one (cache).
bool shared_mutex::count_meeting(const detail::thread_state& thread) noexcept {
  last_reader_ = thread.number;
  if (++meetings_ < 4 * reader_stripes::usual_count()) return false;
  meetings_ = 0;
  reader_stripes* const stripes = stripes_;
  if (stripes != nullptr && !stripes->is_open()) stripes->open();
  return stripes == nullptr;
}

// A scope may not allocate.
void shared_mutex::add_stripes() noexcept {
  const race::hidden hidden;
  std::unique_ptr<reader_stripes> made;
  try {
    made = std::make_unique<reader_stripes>();
  } catch (const std::bad_alloc&) {
    return;  // the lock works without
  }
  const scope entered{call::uncounted};
  const holding guard{entered.thread(), guard_};
  if (stripes_ == nullptr) stripes_ = made.release();
}

void shared_mutex::gather_readers() noexcept {
  meetings_ = 0;
  if (reader_stripes* const stripes = stripes_) readers_ += stripes->close();
}

result<void> shared_mutex::acquire_shared(const context& ctx, nanos deadline) noexcept {
  detail::guarded_case entry{guard_, waiting_readers_, [this] { return !writer_present_; }, [this] { ++readers_; }};
  result<void> outcome = detail::wait_for(entry, detail::wait_reason::read_lock, ctx, deadline);
  if (outcome) race::acquire(&writer_present_);
  return outcome;
}

bool shared_mutex::release_to_writer(detail::thread_state& thread) noexcept {
  if (readers_ == 0) gather_readers();
  const bool was_held = readers_ != 0;
  detail::wake_list woken;
  if (was_held && --readers_ == 0) woken.add_all(waiting_writer_);
  guard_.unlock(thread);
  woken.wake(thread);
  return was_held;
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
  gather_readers();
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
