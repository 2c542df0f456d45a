// What dedicated groups and exclusive threads share: taking turns to change groups, and checking a choice of CPUs.
#pragma once

#include <mutex>
#include <optional>
#include <span>

#include <weft/mutex.hpp>

#include "sched/group.hpp"

namespace weft::policy {

[[nodiscard]] std::unique_lock<mutex> take_turn_with_groups() noexcept;

[[nodiscard]] sched::processor_group& group_at(std::uint32_t number) noexcept;

// The number of the caller's group, unless it is a plain, locked or exclusive thread, which cannot change groups.
[[nodiscard]] std::optional<std::uint32_t> movable_callers_group() noexcept;

// Throws usage_error if it is empty, or the main group's.
void check_group_name(std::string_view name);

// Throws usage_error for a CPU that the process may not use, or that a group has claimed.
[[nodiscard]] os::cpu_mask free_cpus_named(std::span<const int> cpus);

}  // namespace weft::policy
