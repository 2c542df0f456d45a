// Urgent and batch goroutines. Each class has one queue that the group's Ps share, so that the first P to look takes
// the most urgent goroutine. A group that has only ever had normal ones never comes here.
#pragma once

#include <optional>

#include "sched/group.hpp"

namespace weft::sched {

// Whether `p` could take a goroutine of that class from a queue.
[[nodiscard]] bool has_queued(const processor& p, priority level) noexcept;

// Sets p.favoured, for the P's owner. `running` is the class of a goroutine that could go on running on it.
void choose_class(machine& m, processor& p, std::optional<priority> running, os::nanos now) noexcept;

// After an urgent goroutine was queued: sees to it that some P of the group takes it soon.
void make_way_for_urgent(processor_group& group) noexcept;

}  // namespace weft::sched
