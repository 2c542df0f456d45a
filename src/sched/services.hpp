// What the scheduler needs from the layers above it, src/preempt and src/diag, which define these.
#pragma once

#include <csignal>
#include <cstdint>
#include <string_view>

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

// These are src/diag's.

// Installs the handlers of fatal signals, and describes the runtime's records to debuggers.
void start_diagnostics() noexcept;

// From the handler of a signal that is about to end the process: returns once a dump is out, or cannot be had.
void report_crash(const siginfo_t& info, const void* context) noexcept;

// For a helper thread that may allocate, whenever it wakes.
void write_crash_report_if_due() noexcept;

// Prints `headline`, the goroutines, and the threads that wait for them. Nothing else is running.
void report_standstill(std::string_view headline) noexcept;

// From a signal handler. False unless the signal is a request for the thread's stack.
[[nodiscard]] bool take_sample(const siginfo_t& info, const void* context) noexcept;

}  // namespace weft::sched::services
