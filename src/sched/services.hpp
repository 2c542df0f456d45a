// What the scheduler needs from the layer above it, src/preempt, which defines these.
#pragma once

#include <cstdint>

#include "os/clock.hpp"

namespace weft::sched {
struct machine;
struct processor_group;
}  // namespace weft::sched

namespace weft::sched::services {

// Starts the monitor and the thread that makes threads.
void start();

// Starts the scheduler trace, if the environment asks for one. src/diag defines it.
void start_trace();

// Stops the calling goroutine on its own thread until its next turn, if machine::ask_to_give_way() still applies.
void suspend_caller(machine& m) noexcept;

// The rest never wait, allocate or take a lock.

// Asks that `count` new workers be on their way to the group.
void request_workers(processor_group& group, std::uint32_t count) noexcept;

// Makes the monitor look around at `deadline` at the latest.
void wake_monitor_by(os::nanos deadline) noexcept;

}  // namespace weft::sched::services
