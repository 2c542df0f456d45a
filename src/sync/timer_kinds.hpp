// What a virtual clock needs to know of the timers in its wheel.
#pragma once

#include <weft/timer.hpp>

#include "sched/timers.hpp"

namespace weft::detail {

// Under the wheel's lock: whether it is a ticker whose next tick would be dropped.
[[nodiscard]] bool is_unread_ticker(thread_state& thread, sched::timer& pending) noexcept;

// The call that it is to start, or null if it is of another kind.
[[nodiscard]] delayed_call* delayed_call_of(sched::timer& any) noexcept;

}  // namespace weft::detail
