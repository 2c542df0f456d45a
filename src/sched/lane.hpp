// A goroutine's group and priority, in one byte: one comparison tells whether a P's own queues may hold it.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/priority.hpp>

namespace weft::sched {

inline constexpr std::uint32_t most_groups = 64;

enum class lane : std::uint8_t {};

[[nodiscard]] constexpr lane make_lane(std::uint32_t group, priority level) noexcept {
  return static_cast<lane>(group << 2U | std::to_underlying(level));
}

[[nodiscard]] constexpr std::uint32_t group_index_of(lane which) noexcept { return std::to_underlying(which) >> 2U; }

[[nodiscard]] constexpr priority priority_of(lane which) noexcept {
  return static_cast<priority>(std::to_underlying(which) & 3U);
}

inline constexpr lane main_lane = make_lane(0, priority::normal);

// No goroutine has it: there are three priorities.
inline constexpr lane empty_lane{3};

}  // namespace weft::sched
