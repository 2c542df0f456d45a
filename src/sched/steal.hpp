// What an M does when its P has run dry: it looks for work elsewhere.
#pragma once

#include "sched/machine.hpp"
#include "sched/processor.hpp"

namespace weft::sched {

inline constexpr os::nanos longest_spin = 40 * os::microsecond;

// Spins for a while, if few others do. True if there is now something for the M to pick, or to give the P away for.
// The M may be left counted as a spinner either way.
[[nodiscard]] bool search(machine& m, processor& p) noexcept;

// Takes whatever is queued at one of a few other Ps, without spinning. For a P that would otherwise run batch work.
[[nodiscard]] bool steal_at_once(machine& m, processor& p) noexcept;

// Fires the due timers of every P of the group, onto `p`.
void fire_others_timers(machine& m, processor& p) noexcept;

}  // namespace weft::sched
