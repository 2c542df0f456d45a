// What the ways of waiting for a descriptor share: registering it, asking the kernel about it, and the debug log.
#pragma once

#include <string_view>

#include "poll/registry.hpp"
#include "sched/group.hpp"
#include "sched/lifetime.hpp"

namespace weft::net {

[[nodiscard]] inline bool logs_polls() noexcept { return sched::debug_settings().netpolldebug != 0; }

// Prints "netpoll: EVENT fd N goroutine N" if netpolldebug is set. Call outside a scope.
void log_poll(std::string_view event, int number) noexcept;
// The same on behalf of another goroutine, inside a scope or not.
void log_poll(std::string_view event, int number, std::uint64_t goroutine) noexcept;
void log_wait(detail::direction way, int number) noexcept;
void log_wake(detail::direction way, int number) noexcept;

// Whether poll() reports the number as ready, hung up or in error. EBADF if it is not open.
[[nodiscard]] result<bool> is_ready_now(int number, detail::direction way) noexcept;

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
