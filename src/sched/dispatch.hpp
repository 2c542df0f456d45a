// Queuing a goroutine in its own group and class, from any thread. Every call is made inside a scope.
#pragma once

#include <span>

#include "sched/group.hpp"

namespace weft::sched {

// Queues it behind the work that its group's Ps share, and wakes or preempts one of them.
void dispatch(goroutine& runnable) noexcept;

// The same for goroutines that a timer or a descriptor woke: normal ones go ahead of that work.
void dispatch_prompt(std::span<goroutine* const> woken) noexcept;

// Empties the queues of a closed group.
void forward_to_main(processor_group& closed) noexcept;

}  // namespace weft::sched
