// Which CPUs are near each other.
#pragma once

#include <cstdint>
#include <filesystem>

namespace weft::os {

// Where a CPU is. Equal numbers mean that two CPUs share the thing; all are equal until the caches have been read.
struct alignas(4) cpu_place {
  std::uint16_t cache = 0;  // its last level
  std::uint16_t node = 0;

  friend bool operator==(cpu_place, cpu_place) = default;
};

enum class distance : std::uint8_t { same_cache, same_node, far };

[[nodiscard]] constexpr distance distance_between(cpu_place one, cpu_place other) noexcept {
  if (one.node != other.node) return distance::far;
  return one.cache == other.cache ? distance::same_cache : distance::same_node;
}

// Reads each CPU's last-level cache from sysfs; `root` stands for "/". It allocates and blocks.
void read_caches(const std::filesystem::path& root = "/");

[[nodiscard]] std::uint16_t cache_of(unsigned cpu) noexcept;

// Of the CPU that the caller is on.
[[nodiscard]] cpu_place current_place() noexcept;

}  // namespace weft::os
