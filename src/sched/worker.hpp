// A worker's scheduling loop. It runs on the thread's own stack, whenever no goroutine can be switched to directly.
#pragma once

#include "sched/machine.hpp"

namespace weft::sched {

// Runs `next` until a goroutine switches back to the loop, and returns whether that one has ended.
bool execute(machine& m, goroutine& next) noexcept;

// Returns when the thread is to end: it has been spare for long, or its goroutine ended while locked to it.
void run_worker(machine& m) noexcept;

}  // namespace weft::sched
