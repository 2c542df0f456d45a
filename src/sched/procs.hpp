// How many processors there are: the environment, the automatic default, and changes while running.
#pragma once

#include "os/thread.hpp"

namespace weft::sched {

// Part of the runtime's start.
void start_processors();

// Follows the affinity mask and the CPU quota, unless a number was set. It reads files and allocates.
void refresh_procs();
[[nodiscard]] bool follows_machine() noexcept;

// The CPUs that the process may use: the main thread's, as they were before any pin_to_cpu.
[[nodiscard]] os::cpu_mask process_cpus() noexcept;

}  // namespace weft::sched
