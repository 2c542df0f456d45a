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

// For ThreadSanitizer, readers acquire only what writers release on writer_present_, so they do not order each other.

// During exit, goroutines may still be using a static one.
shared_mutex::~shared_mutex() {
  const race::hidden hidden;
  if (reader_stripes* const stripes = stripes_; stripes != nullptr && !sched::exiting.load()) delete stripes;
}

bool shared_mutex::take_shared(call kind) noexcept {
  bool wants_stripes = false;
  {
    const scope entered{kind};
    if (reader_stripes* const stripes = stripes_; stripes == nullptr || !stripes->enter(entered.thread())) {
      const holding guard{entered.thread(), guard_};
      if (writer_present_) return false;
      wants_stripes = count_reader(entered.thread());
    }
  }
  if (wants_stripes) [[unlikely]] {
    add_stripes();
  }
  race::acquire(&writer_present_);
  return true;
}

// Opening and closing the stripes costs a few cache misses for each, and a meeting costs one (cache).
inline bool shared_mutex::count_reader(const detail::thread_state& thread) noexcept {
  ++readers_;
  if (std::exchange(last_reader_, thread.number) == thread.number) return false;
  if (++meetings_ < 4 * reader_stripes::usual_count()) return false;
  meetings_ = 0;
  reader_stripes* const stripes = stripes_;
  if (stripes != nullptr && !stripes->is_open()) stripes->open();
  return stripes == nullptr;
}

// A scope may not allocate.
[[gnu::noinline]] void shared_mutex::add_stripes() noexcept {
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

void shared_mutex::unlock_shared() {
  race::release(&readers_);
  {
    const scope entered{call::stays};
    if (reader_stripes* const stripes = stripes_; stripes != nullptr && stripes->leave(entered.thread())) return;
    detail::waking_guard guard{entered.thread(), guard_};
    if (readers_ == 0) gather_readers();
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
