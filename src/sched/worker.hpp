// A worker's scheduling loop. It runs on the thread's own stack, whenever no goroutine can be switched to directly.
#pragma once

#include "sched/machine.hpp"

namespace weft::sched {

// Returns when the thread is to end: it has been spare for long, or its goroutine ended while locked to it.
void run_worker(machine& m) noexcept;

}  // namespace weft::sched
