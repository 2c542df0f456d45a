// The start and the end of a goroutine's life.
#pragma once

#include "sched/machine.hpp"
#include "sched/processor.hpp"

namespace weft::sched {

// Gives a reserved goroutine its id, and counts it. The caller then queues it.
void activate(machine& m, goroutine& reserved) noexcept;

// The same for one that may not start for a long time. It counts only once it has called count_as_started().
void activate_uncounted(machine& m, goroutine& reserved) noexcept;
void count_as_started(machine& m) noexcept;

// Just before its first run.
void give_stack(processor& p, goroutine& unstarted) noexcept;

// Frees the stack of a goroutine that has ended. The caller is on another one.
void free_dead_stack(machine& m, fiber::stack& dead) noexcept;

// Identifies the calling goroutine or plain thread among all that are alive.
[[nodiscard]] goroutine& caller() noexcept;

}  // namespace weft::sched
