// How many processors there are: the environment, the automatic default, changes while running, and each group's part.
#pragma once

#include <cstdint>

#include "sched/group.hpp"

namespace weft::sched {

// Part of the runtime's start.
void start_processors();

// Follows the affinity mask and the CPU quota, unless a number was set. It reads files and allocates.
void refresh_procs();
[[nodiscard]] bool follows_machine() noexcept;

// Gives a group other than the main one that many Ps. False, with nothing changed, if the main group would be left
// with none. Surplus Ps stop a little later.
[[nodiscard]] bool resize_group(processor_group& group, std::uint32_t procs) noexcept;

// Gives the simulated group its P.
void add_uncounted_processor(processor_group& group) noexcept;

// Waits until no surplus P runs, in this group or in the main one. Call outside a scope.
void await_surplus(const processor_group& group) noexcept;

}  // namespace weft::sched
