// A pollable's life, and its turns, pins and waits.
//
// A turn clears `ready` before each system call and sets it again afterwards, unless the call showed that the
// descriptor is drained. So an edge that comes during the call is never lost.
#include <weft/detail/pollable.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include <weft/detail/waitable.hpp>
#include <weft/goroutine.hpp>

#include "net/poll_log.hpp"
#include "net/registration.hpp"
#include "os/log.hpp"

namespace weft::detail {
namespace {

using poll::descriptor;

// Drops the caller's reference too.
[[gnu::noinline]] void release_number(descriptor& record) noexcept {
  race::acquire(&record);
  int number = -1;
  {
    const scope entered{call::stays};
    if (poll::descriptors.remove_owner(entered.thread(), record)) number = record.number;
  }
  if (number >= 0) {
    net::log_poll("close", number);
    ::close(number);
  }
  net::under_lock(record, [&] { record.releasing = false; });
  poll::drop_reference(scope{call::stays}.thread(), record);
}

// Drops the caller's reference too. Once exit has begun, a goroutine that has a pin may never run again.
void await_release(descriptor& record) noexcept {
  while (net::under_lock(record, [&] { return record.releasing && !sched::exiting; })) yield();
  poll::drop_reference(scope{call::stays}.thread(), record);
}

// Drops a reference and perhaps a pin, having called `first` under the same hold of the lock.
template <std::invocable<thread_state&, wake_list&> First>
WEFT_INLINE void let_go(descriptor& record, bool pinned, First first) noexcept {
  race::release(&record);
  bool is_last_pin = false;
  {
    const scope entered{call::stays};
    bool is_unused = false;
    {
      waking_guard guard{entered.thread(), record.lock};
      first(entered.thread(), guard.woken);
      is_last_pin = pinned && --record.pins == 0 && record.closed;
      is_unused = !is_last_pin && --record.references == 0;
    }
    if (is_unused) poll::recycle(entered.thread(), record);
  }
  if (is_last_pin) release_number(record);
}

}  // namespace

result<pollable> pollable::adopt(int fd, descriptor_kind kind) noexcept {
  const os::errno_keeper keeper;
  const int flags = fcntl(fd, F_GETFL);
  if (flags < 0) return system_failure(errno);
  // First, so that a file which is refused keeps its flags: other descriptors may share them.
  result<pollable> adopted = adopt_prepared(fd, kind);
  if (adopted && (fcntl(fd, F_SETFL, flags | O_NONBLOCK) < 0 || fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)) {
    return system_failure(errno);
  }
  return adopted;
}

result<pollable> pollable::adopt_prepared(int fd, descriptor_kind kind) noexcept {
  const auto record = net::register_with(
      [=](poll::poller& set, thread_state& thread) { return poll::descriptors.add_owner(thread, set, fd, kind); });
  if (!record) {
    const os::errno_keeper keeper;
    if (record.error() != EEXIST) ::close(fd);
    return system_failure(record.error());
  }
  pollable adopted;
  adopted.record_ = *record;
  return adopted;
}

void pollable::destroy() noexcept {
  close();
  poll::drop_reference(scope{call::stays}.thread(), *record_);
}

void pollable::close(closing how) const noexcept {
  // Whoever is woken may destroy this object.
  descriptor* const record = record_;
  if (record == nullptr) return;
  const os::errno_keeper keeper;
  race::release(record);
  wake_list woken;
  bool releases = false;
  bool awaits = false;
  net::under_lock(*record, [&] {
    if (!record->closed) {
      record->mark_closed(woken);
      record->releasing = true;
      releases = record->pins == 0;
    }
    awaits = how == closing::awaits_release && record->releasing && !releases;
    if (releases || awaits) ++record->references;
  });
  // Before the wake-up, so that a waiter which learns of it finds the port free.
  if (releases) release_number(*record);
  if (awaits) await_release(*record);
  woken.wake(scope{call::stays}.thread());
}

void pollable::set_deadline(direction way, nanos deadline) const noexcept {
  if (record_ == nullptr) return;
  poll::side& side = record_->side_for(way);
  const scope entered{call::stays};
  waking_guard guard{entered.thread(), record_->lock};
  if (std::exchange(side.deadline, deadline) != deadline) side.wake_all(guard.woken);
}

result<void> pollable::wait_for_hangup(const context& ctx) const noexcept {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  descriptor* const record = record_;
  if (record == nullptr) return std::unexpected{make_error_code(errc::closed)};
  net::under_lock(*record, [record] { ++record->references; });
  const auto is_over = [record] { return record->closed || record->hung_up; };
  result<void> outcome;
  // Every edge ends a wait, and most are for data.
  while (outcome && !net::under_lock(*record, is_over)) {
    guarded_case edge{record->lock, record->side_for(direction::read).edge_waiters, is_over, [] {}};
    outcome = wait_for(edge, wait_reason::io, ctx);
  }
  if (outcome && net::under_lock(*record, [record] { return record->closed; })) {
    outcome = std::unexpected{make_error_code(errc::closed)};
  }
  poll::drop_reference(scope{call::stays}.thread(), *record);
  return outcome;
}

int pollable::native_handle() const noexcept {
  if (record_ == nullptr) return -1;
  return net::under_lock(*record_, [this] { return record_->closed ? -1 : record_->number; });
}

pin::pin(descriptor* record) noexcept : record_(record) {
  if (record == nullptr) return;
  net::under_lock(*record, [&] {
    if (record->closed) return;
    ++record->references;
    ++record->pins;
    number_ = record->number;
  });
}

pin::~pin() {
  if (number_ >= 0) let_go(*record_, true, [](thread_state& /*thread*/, wake_list& /*woken*/) {});
  errno = saved_errno_;
}

io_turn::~io_turn() {
  const bool pinned = number_ >= 0;
  const auto pass_turn_on = [this](thread_state& thread, wake_list& woken) {
    if (!holds_turn_) return;
    poll::side& side = record_->side_for(way_);
    // A plain thread learns of an edge through another thread, which costs more than the read that is saved.
    const bool drained = last_call_ == finding::short_read && kind_ == descriptor_kind::plain_tcp &&
                         !record_->reads_may_stop_early && sched::machine::of(thread).runs_goroutine();
    side.ready |= !drained;
    waiter* const next = side.turn_waiters.take();
    side.taken = next != nullptr;
    if (next == nullptr) return;
    next->succeeded = true;
    woken.add(*next);
  };
  if (holds_record_) let_go(*record_, pinned, pass_turn_on);
  errno = saved_errno_;
}

inline bool io_turn::may_proceed() const noexcept {
  const poll::side& side = record_->side_for(way_);
  if (!holds_turn_) return !side.taken;
  return resume_at_ != 0 ? has_passed(resume_at_) : side.ready;
}

inline wait_queue& io_turn::queue() const noexcept {
  poll::side& side = record_->side_for(way_);
  return holds_turn_ ? side.edge_waiters : side.turn_waiters;
}

inline io_turn::verdict io_turn::advance() noexcept {
  poll::side& side = record_->side_for(way_);
  if (!std::exchange(holds_record_, true)) ++record_->references;
  if (record_->closed) return verdict::closed;
  if (number_ >= 0) {
    number_ = -1;
    --record_->pins;
    side.ready |= std::exchange(last_call_, finding::nothing) != finding::blocked;
  }
  if (side.is_past_deadline()) return verdict::timed_out;
  if (!side.taken) side.taken = holds_turn_ = true;
  if (!may_proceed()) return verdict::wait;
  side.ready = false;
  resume_at_ = 0;
  ++record_->pins;
  number_ = record_->number;
  kind_ = record_->kind;
  return verdict::proceed;
}

std::error_code io_turn::wait_with_limits(const context& ctx, nanos deadline) noexcept {
  guarded_case change{record_->lock, queue(),
                      [&] { return record_->closed || record_->side_for(way_).deadline != deadline || may_proceed(); },
                      [] {}};
  net::log_wait(way_, record_->number);
  const nanos limit = resume_at_ != 0 ? std::min(deadline, resume_at_) : deadline;
  static_cast<void>(wait_for(change, wait_reason::io, ctx, limit));
  net::log_wake(way_, record_->number);
  holds_turn_ |= change.succeeded;
  return ctx.err();
}

std::error_code io_turn::await(const context& ctx) noexcept {
  if (const std::error_code ended = ctx.err()) return ended;
  if (record_ == nullptr) return errc::closed;
  if (number_ >= 0) race::release(record_);  // the call just made comes before the number's release
  for (;;) {
    verdict next = verdict::wait;
    nanos deadline = never;
    {
      scope entered{call::may_wait};
      for (bool moved = false;;) {
        record_->lock.lock(entered.thread());
        next = advance();
        if (next == verdict::wait && net::is_watched_by_other_group(entered.thread(), *record_) &&
            !std::exchange(moved, true)) [[unlikely]] {
          record_->lock.unlock(entered.thread());
          net::watch_in_own_group(entered.thread(), *record_);
          continue;
        }
        if (next == verdict::wait && way_ == direction::write && !record_->watches_writes) [[unlikely]] {
          record_->lock.unlock(entered.thread());
          poll::descriptors.watch_writes(entered.thread(), *record_);
          continue;
        }
        deadline = record_->side_for(way_).deadline;
        if (next != verdict::wait || deadline != never || resume_at_ != 0 || context_access::node(ctx) != nullptr ||
            net::logs_polls()) {
          break;
        }
        waiter self{};
        entered.switch_away(park_in(entered.thread(), record_->lock, queue(), self, wait_reason::io));
        holds_turn_ |= self.succeeded;
      }
      record_->lock.unlock(entered.thread());
    }
    if (next == verdict::proceed) return {};
    if (next == verdict::timed_out) return std::make_error_code(std::errc::timed_out);
    if (next == verdict::closed) {
      race::acquire(record_);
      return errc::closed;
    }
    if (const std::error_code ended = wait_with_limits(ctx, deadline)) return ended;
  }
}

}  // namespace weft::detail
