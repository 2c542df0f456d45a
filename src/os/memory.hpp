// Memory straight from the kernel. The scheduler never calls malloc: a suspended thread may hold its lock.
#pragma once

#include <unistd.h>

#include <cstddef>
#include <new>
#include <span>

namespace weft::os {

// Taking a stack asks for it (skynet).
#ifdef __x86_64__
[[nodiscard]] constexpr std::size_t page_size() noexcept { return 4096; }
#else
[[nodiscard]] inline std::size_t page_size() noexcept { return static_cast<std::size_t>(getpagesize()); }
#endif

// Zeroed, and paged in on demand. Ends the process, naming `purpose`, if the system refuses.
[[nodiscard]] std::byte* map(std::size_t bytes, const char* purpose) noexcept;
// False if the system refuses, as it does when a mapping would split past vm.max_map_count.
bool unmap(void* start, std::size_t bytes) noexcept;

// Gives the pages back, unless the system refuses: they then hold what they held, and otherwise zeros. Guards stay.
void discard(void* start, std::size_t bytes) noexcept;
void use_huge_pages(void* start, std::size_t bytes, bool wanted) noexcept;

struct region {
  std::byte* start;
  std::size_t bytes;
};

// Makes every access to the regions, of which there is at least one, fault; or ends the process with the remedy.
void install_guards(std::span<const region> regions) noexcept;
// Pages the regions in now, which is cheaper than a fault for each.
void prefault(std::span<const region> regions) noexcept;

// An object that lives as long as the process.
template <class T>
[[nodiscard]] T& make_immortal(const char* purpose) noexcept {
  return *::new (map(sizeof(T), purpose)) T;
}

}  // namespace weft::os
