// The contended paths of mutex, and recursive_mutex.
//
// Invariant: if the mutex is free and waiters are queued, waking_ is set. That woken waiter always tries again, before
// it looks at its context: so it either takes the mutex, or leaves it with a holder whose unlock wakes the next.
#include <weft/mutex.hpp>

#include <algorithm>

#include <weft/goroutine.hpp>

#include "sched/group.hpp"
#include "sched/lifetime.hpp"

namespace weft {

using detail::call;
using detail::holding;
using detail::nanos;
using detail::scope;

namespace {

// The other waiters wait for a woken one, so a batch goroutine waits as a normal one: otherwise it might be woken
// behind any amount of work.
class raised_priority {
 public:
  raised_priority() noexcept : was_batch_(replace(priority::batch, priority::normal)) {}
  raised_priority(const raised_priority&) = delete;
  raised_priority& operator=(const raised_priority&) = delete;
  ~raised_priority() {
    if (was_batch_) replace(priority::normal, priority::batch);
  }

 private:
  static bool replace(priority before, priority after) noexcept {
    const scope entered{call::uncounted};
    sched::goroutine& self = sched::machine::of(entered.thread()).running();
    if (self.level() != before) return false;
    self.set_lane(sched::make_lane(sched::group_index_of(self.lane()), after));
    return true;
  }

  bool was_batch_;
};

}  // namespace

// One turn in the queue. It ends with the mutex taken, or with a wake-up to try again.
class mutex::contender final : public detail::wait_case {
 public:
  static constexpr nanos starvation = os::millisecond;

  explicit contender(mutex& wanted) noexcept : mutex_(wanted) {
    lock = &wanted.guard_;
    queue = &wanted.waiters_;
  }

  [[nodiscard]] bool is_ready() const noexcept override { return !mutex_.held_; }

  [[nodiscard]] bool attempt(detail::wake_list& /*woken*/) noexcept override {
    has_taken = is_ready();
    if (has_taken) mutex_.held_ = true;
    return has_taken;
  }

  // After a wake-up without the mutex. True if it has now been taken.
  [[nodiscard]] bool try_again() noexcept {
    at_front = true;
    const bool spun = mutex_.held_ && mutex_.take_by_spinning();
    const bool starved = !spun && has_starved();
    const scope entered{call::uncounted};
    const holding guard{entered.thread(), *lock};
    mutex_.waking_ = false;
    detail::wake_list nobody;
    if (spun || attempt(nobody)) return true;
    mutex_.starving_ = mutex_.starving_ || starved;
    return false;
  }

  // After a wake-up with the mutex.
  void accept() noexcept {
    const scope entered{call::uncounted};
    if (!sched::machine::of(entered.thread()).runs_goroutine()) return;
    lock->lock(entered.thread());
    const bool still_ours = std::exchange(mutex_.handed_, false);
    lock->unlock(entered.thread());
    if (!still_ours) sched::stop_if_exiting();
  }

  [[nodiscard]] bool has_starved() const noexcept { return detail::clock_now() - began_ > starvation; }

  bool has_taken = false;
  bool was_handed = false;

 private:
  mutex& mutex_;
  const nanos began_ = detail::clock_now();
};

// Worth it only while the holder may be running on another core. A P that parks the caller may start another goroutine,
// only for that to queue here too, on a fresh stack: so the spins grow for as long as they succeed (crawler).
bool mutex::take_by_spinning() noexcept {
  constexpr unsigned fewest_rounds = 3;
  constexpr unsigned rounds_per_extra = 8;
  constexpr int most_extra = 4;
  {
    const scope entered{call::uncounted};
    const sched::processor* const p = sched::machine::of(entered.thread()).p();
    if (!os::spinning_pays() || (p != nullptr && p->home->procs() - p->home->idle() <= 1)) return false;
  }
  // Relaxed: a hint.
  const std::uint8_t extra = extra_spins_.load(std::memory_order_relaxed);
  bool taken = false;
  for (unsigned round = 0; round != fewest_rounds + extra * rounds_per_extra && !taken; ++round) {
    detail::real_atomics::back_off(std::min(round, fewest_rounds - 1));  // a longer pause would miss its chances
    taken = !held_ && take(call::uncounted);
  }
  const auto next = static_cast<std::uint8_t>(std::clamp(extra + (taken ? 1 : -1), 0, most_extra));
  if (next != extra) extra_spins_.store(next, std::memory_order_relaxed);
  return taken;
}

// A static object's destructor must not queue behind goroutines that will never run, nor leave the mutex with one.
bool mutex::take_during_exit() noexcept {
  if (!sched::exiting.load(std::memory_order_relaxed) || goroutine_id() != 0) return false;
  // A goroutine that holds it and is still running gets this long to unlock.
  const nanos patience = detail::clock_now() + os::second;
  for (unsigned round = 0; !try_lock(); detail::real_atomics::back_off(round++)) {
    const scope entered{call::stays};
    const holding guard{entered.thread(), guard_};
    if (std::exchange(handed_, false)) held_ = false;
    if (held_ && detail::clock_now() > patience) return false;
  }
  return true;
}

result<void> mutex::acquire(const context& ctx, nanos deadline, detail::wait_reason reason) noexcept {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  return take(call::may_wait) ? result<void>{} : contend(ctx, deadline, reason);
}

result<void> mutex::contend(const context& ctx, nanos deadline, detail::wait_reason reason) noexcept {
  if (take_by_spinning() || (deadline == detail::never && take_during_exit())) return {};
  const raised_priority raised;
  for (contender self{*this};;) {
    if (result<void> waited = detail::wait_for(self, reason, ctx, deadline); !waited) return waited;
    if (self.was_handed) self.accept();
    if (self.was_handed || self.has_taken || self.try_again()) break;
  }
  detail::race::acquire(this);
  return {};
}

bool mutex::release_to_waiter(detail::thread_state& thread) noexcept {
  const bool was_held = held_;
  detail::waiter* const next = was_held ? waiters_.take() : nullptr;
  const bool hands_over = next != nullptr && starving_;
  // One at a time. Handing it down a long queue would make every newcomer park, and the queue never end (crawler).
  starving_ = false;
  held_ = hands_over;
  if (next != nullptr) {
    static_cast<contender*>(next)->was_handed = hands_over;
    handed_ = hands_over && next->owner->kind != sched::g_kind::plain_thread;
    waking_ = !hands_over;
  }
  guard_.unlock(thread);
  if (next != nullptr) detail::ready(thread, *next->owner);
  return was_held;
}

namespace {

// Goroutines have ids from 1; a plain thread gets a number from the top of the range.
WEFT_INLINE std::uint64_t caller_identity() noexcept {
  const scope entered{call::uncounted};
  const sched::machine& m = sched::machine::of(entered.thread());
  return m.runs_goroutine() ? m.running().id.load(std::memory_order_relaxed) : ~std::uint64_t{m.number};
}

}  // namespace

// Relaxed, for holder_: only the holder can find its own identity there.

result<void> recursive_mutex::acquire(const context& ctx, nanos deadline) noexcept {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  const std::uint64_t self = caller_identity();
  if (holder_.load(std::memory_order_relaxed) != self) {
    if (result<void> taken = mutex_.acquire(ctx, deadline); !taken) return taken;
    holder_.store(self, std::memory_order_relaxed);
  }
  ++depth_;
  return {};
}

bool recursive_mutex::try_lock() noexcept {
  const std::uint64_t self = caller_identity();
  if (holder_.load(std::memory_order_relaxed) != self && !mutex_.try_lock()) return false;
  holder_.store(self, std::memory_order_relaxed);
  ++depth_;
  return true;
}

void recursive_mutex::unlock() {
  if (holder_.load(std::memory_order_relaxed) != caller_identity()) {
    detail::throw_usage_error("weft: unlock of a recursive_mutex that the caller does not hold");
  }
  if (--depth_ != 0) return;
  holder_.store(0, std::memory_order_relaxed);
  mutex_.unlock();
}

}  // namespace weft
