// What an M does when its P has run dry: it looks for work elsewhere.
#pragma once

#include "sched/machine.hpp"
#include "sched/processor.hpp"

namespace weft::sched {

inline constexpr os::nanos longest_spin = 40 * os::microsecond;

// Spins for a while, if few others do. True if there is now something for the M to pick, or to give the P away for.
// The M may be left counted as a spinner either way.
[[nodiscard]] bool search(machine& m, processor& p) noexcept;

}  // namespace weft::sched
