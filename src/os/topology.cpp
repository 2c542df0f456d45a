// The caches that CPUs share, from sysfs.
#include "os/topology.hpp"

#include <sched.h>

#include <array>
#include <atomic>
#include <fstream>
#include <string>

#include "os/text.hpp"

namespace weft::os {
namespace {

// A cache goes by the first CPU that shares it. Relaxed: hints.
constinit std::array<std::atomic<std::uint16_t>, 8192> caches{};

}  // namespace

void read_caches(const std::filesystem::path& root) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator{root / "sys/devices/system/cpu", ignored}) {
    const std::string name = entry.path().filename();
    const std::optional<unsigned> cpu = name.starts_with("cpu") ? whole_number<unsigned>(name.substr(3)) : std::nullopt;
    if (!cpu || *cpu >= caches.size()) continue;
    for (const char* const level : {"index3", "index2"}) {
      if (std::uint16_t first = 0; std::ifstream{entry.path() / "cache" / level / "shared_cpu_list"} >> first) {
        caches[*cpu].store(first, std::memory_order_relaxed);
        break;
      }
    }
  }
}

std::uint16_t cache_of(unsigned cpu) noexcept { return caches[cpu % caches.size()].load(std::memory_order_relaxed); }

cpu_place current_place() noexcept {
  unsigned cpu = 0;
  unsigned node = 0;
  getcpu(&cpu, &node);
  return {.cache = cache_of(cpu), .node = static_cast<std::uint16_t>(node)};
}

}  // namespace weft::os
