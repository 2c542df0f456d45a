// What the ways of waiting for a descriptor share: registering it with a group's poller, and asking the kernel about
// it.
#pragma once

#include "net/poll_log.hpp"
#include "poll/registry.hpp"
#include "sched/group.hpp"
#include "sched/lifetime.hpp"

namespace weft::net {

// Whether poll() reports the number as ready, hung up or in error. EBADF if it is not open.
[[nodiscard]] result<bool> is_ready_now(int number, detail::direction way) noexcept;
// Whether a read would return at once, as it does if the record is closed or null.
[[nodiscard]] bool is_readable_now(poll::descriptor* record) noexcept;

// Relaxed: a hint.
[[nodiscard]] inline bool is_watched_by_other_group(detail::thread_state& thread,
                                                    const poll::descriptor& record) noexcept {
  const sched::processor* const p = sched::machine::of(thread).p();
  return p != nullptr && record.watched_by.load(std::memory_order_relaxed) != &p->home->poller;
}

// Before a wait, inside a scope: moves the record to the caller's group, so that no other group can delay the wake-up.
void watch_in_own_group(detail::thread_state& thread, poll::descriptor& record) noexcept;

// Calls `add` with the caller's poller inside a scope, and sees to it that some thread watches that.
template <std::invocable<poll::poller&, detail::thread_state&> Add>
[[nodiscard]] std::expected<poll::descriptor*, int> register_with(Add add) noexcept {
  std::expected<poll::descriptor*, int> record;
  {
    const detail::scope entered{detail::call::stays};
    sched::ensure_started();
    // Only a P keeps its group from closing.
    const sched::processor* const p = sched::machine::of(entered.thread()).p();
    sched::processor_group& group = p != nullptr ? *p->home : sched::main_group;
    record = add(group.poller, entered.thread());
    sched::recheck(group);
  }
  if (record) log_poll("register", (*record)->number);
  return record;
}

// Calls `action` inside a scope, under the record's lock.
template <std::invocable Action>
decltype(auto) under_lock(poll::descriptor& record, Action action) noexcept {
  const detail::scope entered{detail::call::stays};
  const detail::holding guard{entered.thread(), record.lock};
  return action();
}

}  // namespace weft::net
