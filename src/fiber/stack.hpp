// Goroutine stacks: guarded slots carved from large mappings, paged in on demand.
//
// A slot is, from low addresses to high: the guard, the stack's nominal size, and one more page. The stack's own
// record sits in that page, at an offset that varies from slot to slot so that stacks do not share cache sets.
#pragma once

#include <cstddef>
#include <span>

#include "os/block_pool.hpp"

namespace weft::fiber {

inline constexpr std::size_t smallest_stack = std::size_t{16} << 10U;
inline constexpr std::size_t default_stack = std::size_t{256} << 10U;
inline constexpr std::size_t largest_stack = std::size_t{1} << 30U;

// Where a goroutine came from.
struct origin {
  const void* call;      // the return address of the call that started it
  std::uint64_t parent;  // the id of the goroutine that made that call; 0 for a plain thread
  std::int64_t born;     // on the steady clock, to within a few milliseconds
};

// The stack grows down from its record.
struct alignas(64) stack {
  [[nodiscard]] std::byte* top() noexcept { return reinterpret_cast<std::byte*>(this); }
  [[nodiscard]] std::byte* bottom() const noexcept;
  [[nodiscard]] bool guard_covers(const void* address) const noexcept;

  std::byte* slot;
  std::size_t size;  // a power of two
  void* bound_to;    // the scheduler's: the thread that this stack's goroutine is locked to
  void* tsan_fiber;
  void* asan_frames;
  origin user;  // the scheduler's
};

// Any thread may call these, under no lock of the runtime's.
[[nodiscard]] stack& allocate_stack(std::size_t size) noexcept;
void free_stack(stack& unused) noexcept;

// A P's stacks of the default size, newest first.
class stack_cache {
 public:
  [[nodiscard]] stack& take() noexcept;
  // May be called on the stack itself: nobody else gets it before this cache's next call.
  void give(stack& unused) noexcept { slots_.give(unused.slot); }
  void flush() noexcept { slots_.flush(); }

 private:
  struct source {
    static os::block_pool& pool() noexcept;
    static std::size_t create(std::span<std::byte*> slots) noexcept;
  };

  os::block_cache<source, 64> slots_;
};

// The address space that all stacks take, with their guards, whether they are in use or pooled.
[[nodiscard]] std::size_t reserved_stack_bytes() noexcept;

// How much of a stack is in memory. It only asks the kernel, so the stack may have gone.
[[nodiscard]] std::size_t resident_bytes(const stack* any) noexcept;

// Returns to the system the pooled stacks that were not needed since the last call, or all of them.
void release_stacks(bool all);

// While one lives, a stack that has been seen in use since its construction stays mapped. Never waits.
class stacks_kept_mapped {
 public:
  stacks_kept_mapped() noexcept;
  stacks_kept_mapped(const stacks_kept_mapped&) = delete;
  stacks_kept_mapped& operator=(const stacks_kept_mapped&) = delete;
  ~stacks_kept_mapped();
};

}  // namespace weft::fiber
