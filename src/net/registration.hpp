// What the ways of waiting for a descriptor share: registering it, asking the kernel about it, and the debug log.
#pragma once

#include <string_view>

#include "poll/descriptor.hpp"
#include "sched/group.hpp"
#include "sched/lifetime.hpp"

namespace weft::net {

// Prints "netpoll: EVENT fd N goroutine N" if netpolldebug is set. Call outside a scope.
void log_poll(std::string_view event, int number) noexcept;
// The same on behalf of another goroutine, inside a scope or not.
void log_poll(std::string_view event, int number, std::uint64_t goroutine) noexcept;
void log_wait(detail::direction way, int number) noexcept;
void log_wake(detail::direction way, int number) noexcept;

// Whether poll() reports the number as ready, hung up or in error. EBADF if it is not open.
[[nodiscard]] result<bool> is_ready_now(int number, detail::direction way) noexcept;

// Calls `add` with the registry inside a scope, and sees to it that some thread watches the poller.
template <std::invocable<poll::registry&, detail::thread_state&> Add>
[[nodiscard]] std::expected<poll::descriptor*, int> register_with(Add add) noexcept {
  std::expected<poll::descriptor*, int> record;
  {
    const detail::scope entered{detail::call::stays};
    sched::ensure_started();
    record = add(sched::group.poller.descriptors, entered.thread());
    sched::recheck();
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
