// The runtime's start on first use, the process's exit, and fork. The runtime's state is never destroyed.
#pragma once

#include <atomic>
#include <csignal>

#include "os/settings.hpp"

namespace weft::sched {

inline constinit std::atomic<bool> exiting{false};

// Call inside a scope.
void ensure_started() noexcept;

// As they were when the runtime started.
[[nodiscard]] const os::debug_settings& debug_settings() noexcept;

// The signal mask of the thread that started the runtime. Workers use it, so child processes get it too.
[[nodiscard]] const sigset_t& program_signal_mask() noexcept;

// Once exit has begun, a worker never returns from this.
void stop_if_exiting() noexcept;

// Makes the calling thread tell the runtime if it calls exit(), before any static object is destroyed.
void watch_for_exit() noexcept;
// For a worker that is about to end in the ordinary way.
void stop_watching_for_exit() noexcept;

void watch_for_fork() noexcept;
void check_not_forked() noexcept;

}  // namespace weft::sched
