// Opening and closing the groups other than the main one, and moving a goroutine between groups.
//
// A record is used again for a group of the same name and kind, so a goroutine that was parked all the while is back
// in the group that it knows. Callers take turns to open and to close, and are outside any scope.
#pragma once

#include <cstdint>
#include <string_view>

#include "sched/group.hpp"

namespace weft::sched {

// Throws usage_error or std::system_error, with nothing changed, if it cannot be had.
[[nodiscard]] processor_group& open_group(group_kind kind, std::string_view name, std::uint32_t procs,
                                          const os::cpu_mask& cpus);

// Makes the one group that tests run in. It is never closed. Throws as open_group() does.
[[nodiscard]] processor_group& open_simulated_group();

// Throws usage_error, with nothing changed, if there are not enough Ps. Waits until the surplus ones have stopped.
void change_group(processor_group& group, std::uint32_t procs);

// Waits until its Ps have stopped. Its goroutines, timers and descriptors go to the main group.
void close_group(processor_group& group) noexcept;

// For a goroutine, which may have to wait for a P there. One in a simulation stays there.
void move_caller_to(const processor_group& group) noexcept;

}  // namespace weft::sched
