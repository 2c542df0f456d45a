// Mappings and guards.
#include "os/memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>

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

// An emulator such as qemu-user accepts advice that it does not know, and does nothing. So the first light guard is
// put to the test: a system call that reads a real one fails with EFAULT.
bool light_guards_hold(const region& guard) noexcept {
  enum class verdict : std::uint8_t { untested, hold, ignored };
  static constinit std::atomic<verdict> known{verdict::untested};
  // Relaxed: every thread that tests comes to the same verdict.
  if (known.load(std::memory_order_relaxed) == verdict::untested) {
    const bool faults = syscall(SYS_faccessat, AT_FDCWD, guard.start, F_OK) != 0 && errno == EFAULT;
    known.store(faults ? verdict::hold : verdict::ignored, std::memory_order_relaxed);
  }
  return known.load(std::memory_order_relaxed) == verdict::hold;
}

}  // namespace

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
  if (__lsan_do_leak_check == nullptr && advise(regions, madvise_guard_install) && light_guards_hold(regions.front()))
    return;
  for (const region& each : regions) {
    if (mprotect(each.start, each.bytes, PROT_NONE) == 0) continue;
    message text;
    text << "cannot guard a new stack: ";
    if (errno == ENOMEM) {
      text << "vm.max_map_count is used up, at two mappings for each stack; raise it with sysctl (Linux 6.13 and "
              "later need no mappings for guards, but under mlockall or ASan)";
    } else {
      text << "mprotect failed: " << error_text(errno) << "; allow it in the seccomp filter";
    }
    text.abort();
  }
}

void prefault(std::span<const region> regions) noexcept {
  const errno_keeper keeper;
  advise(regions, MADV_POPULATE_WRITE);
}

}  // namespace weft::os
