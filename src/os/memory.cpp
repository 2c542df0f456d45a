// Mappings and guards.
#include "os/memory.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include <weft/detail/config.hpp>

#include "os/log.hpp"

extern "C" [[gnu::weak]] void __lsan_do_leak_check();

namespace weft::os {
namespace {

constexpr int madvise_guard_install = 102;  // Linux 6.13
constexpr int pidfd_self = -10000;          // Linux 6.15

static_assert(sizeof(region) == sizeof(iovec));

// One call for all the regions where the kernel has it, else one for each.
bool advise(std::span<const region> regions, int advice) noexcept {
  long total = 0;
  for (const region& each : regions) total += static_cast<long>(each.bytes);
  return syscall(SYS_process_madvise, pidfd_self, regions.data(), regions.size(), advice, 0) == total ||
         std::ranges::all_of(regions, [&](const region& each) { return madvise(each.start, each.bytes, advice) == 0; });
}

}  // namespace

std::size_t page_size() noexcept { return static_cast<std::size_t>(getpagesize()); }

std::byte* map(std::size_t bytes, const char* purpose) noexcept {
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    (message{} << "cannot map " << bytes << " bytes for " << purpose << ": " << error_text(errno)
               << "; check `ulimit -v`, `ulimit -l` under mlockall, vm.overcommit_memory and vm.max_map_count")
        .abort();
  }
  return static_cast<std::byte*>(start);
}

bool unmap(void* start, std::size_t bytes) noexcept {
  const errno_keeper keeper;
  return munmap(start, bytes) == 0;
}

void discard(void* start, std::size_t bytes) noexcept {
  const errno_keeper keeper;
  madvise(start, bytes, MADV_DONTNEED);
}

void use_huge_pages(void* start, std::size_t bytes, bool wanted) noexcept {
  const errno_keeper keeper;
  madvise(start, bytes, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void install_guards(std::span<const region> regions) noexcept {
  const errno_keeper keeper;
  // The leak checker reads whatever /proc/self/maps shows as readable, and that does not show light guards.
  if (__lsan_do_leak_check == nullptr && advise(regions, madvise_guard_install)) return;
  for (const region& each : regions) {
    WEFT_CHECK(mprotect(each.start, each.bytes, PROT_NONE) == 0,
               "cannot guard a new stack: vm.max_map_count is used up, at two mappings for each stack; raise it with "
               "sysctl (Linux 6.13 and later need no mappings for guards, but under mlockall or ASan)");
  }
}

void prefault(std::span<const region> regions) noexcept {
  const errno_keeper keeper;
  advise(regions, MADV_POPULATE_WRITE);
}

}  // namespace weft::os
