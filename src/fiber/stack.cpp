// The pools of stacks, one for each size.
#include "fiber/stack.hpp"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "os/futex.hpp"
#include "os/log.hpp"
#include "os/memory.hpp"

namespace weft::fiber {
namespace {

// Code built without -fstack-clash-protection, as much of libc is, can step over a small guard. Each page of guard
// costs a stack 8 bytes of page table (parked). GCC's probes assume 64 KiB on AArch64.
#ifdef __x86_64__
constexpr std::size_t guard_bytes = std::size_t{32} << 10U;
#else
constexpr std::size_t guard_bytes = std::size_t{64} << 10U;
#endif

constexpr std::size_t largest_batch = 32;

struct size_class {
  os::block_pool warm;  // their pages are resident
  os::block_pool cold;  // guarded, with no pages
  std::atomic<std::size_t> next_batch{2};
};

constexpr int first_class = std::countr_zero(smallest_stack);
constinit std::array<size_class, std::countr_zero(largest_stack) - first_class + 1> classes;
constinit std::atomic<std::size_t> mapped_bytes{0};  // relaxed: only a figure to report

constinit std::atomic<int> readers{0};  // see stacks_kept_mapped

size_class& class_of(std::size_t size) noexcept {
  return classes[static_cast<std::size_t>(std::countr_zero(size) - first_class)];
}

std::size_t slot_bytes(std::size_t size) noexcept {
  return guard_bytes + std::max(size, os::page_size()) + os::page_size();
}

// Batches grow, so that a small program starts quickly and a large one makes few system calls.
std::size_t create_slots(std::size_t size, std::span<std::byte*> slots) noexcept {
  size_class& sized = class_of(size);
  const std::size_t bytes = slot_bytes(size);
  std::array<os::region, largest_batch> regions;
  std::size_t count = sized.cold.take(slots);
  if (count == 0) {
    // Relaxed: any value will do.
    const std::size_t batch = sized.next_batch.load(std::memory_order_relaxed);
    sized.next_batch.store(std::min(2 * batch, largest_batch), std::memory_order_relaxed);
    count = std::min(batch, slots.size());
    std::byte* const mapping = os::map(count * bytes, "goroutine stacks");
    mapped_bytes.fetch_add(count * bytes, std::memory_order_relaxed);
    os::use_huge_pages(mapping, count * bytes, false);
    for (std::size_t index = 0; index != count; ++index) {
      slots[index] = mapping + index * bytes;
      regions[index] = {slots[index], guard_bytes};
    }
    os::install_guards({regions.data(), count});
  }
  const std::size_t page = os::page_size();
  for (std::size_t index = 0; index != count; ++index) regions[index] = {slots[index] + bytes - page, page};
  os::prefault({regions.data(), count});
  return count;
}

stack& open_slot(std::byte* slot, std::size_t size) noexcept {
  // Sixteen offsets, which leave three quarters of the first page to a parked goroutine's frames.
  const std::size_t colour = reinterpret_cast<std::uintptr_t>(slot) / 4096 % 16 * sizeof(stack);
  return *::new (slot + slot_bytes(size) - sizeof(stack) - colour) stack{slot, size, nullptr, nullptr, nullptr, {}};
}

void release_class(std::size_t size, bool all) {
  size_class& sized = class_of(size);
  const std::size_t bytes = slot_bytes(size);
  std::vector<std::byte*> slots = sized.warm.take_unused(all);
  if (slots.empty()) return;
  const std::vector<std::byte*> cold = sized.cold.take_unused(true);
  slots.insert(slots.end(), cold.begin(), cold.end());
  std::ranges::sort(slots);
  // A reader that comes later cannot see these in use.
  while (readers.load() != 0) os::sleep(os::millisecond);
  os::for_each_run(slots, bytes, [&](std::span<std::byte* const> run) {
    // Only unmapping frees the page tables, but each hole uses up a mapping. Short steps keep page faults going.
    constexpr std::size_t shortest_hole = 32;
    constexpr std::size_t step = 256;
    for (std::size_t done = 0; done < run.size(); done += step) {
      const std::span<std::byte* const> part = run.subspan(done, std::min(step, run.size() - done));
      if (run.size() >= shortest_hole && os::unmap(part.front(), part.size() * bytes)) {
        mapped_bytes.fetch_sub(part.size() * bytes, std::memory_order_relaxed);
        continue;
      }
      const auto is_cold = [&](std::byte* slot) { return std::ranges::binary_search(cold, slot); };
      if (!std::ranges::all_of(part, is_cold)) os::discard(part.front(), part.size() * bytes);
      sized.cold.give(part);
    }
  });
}

}  // namespace

std::byte* stack::bottom() const noexcept { return slot + guard_bytes; }

bool stack::guard_covers(const void* address) const noexcept { return address >= slot && address < bottom(); }

stack& allocate_stack(std::size_t size) noexcept {
  std::byte* slot = nullptr;
  if (class_of(size).warm.take({&slot, 1}) == 0) create_slots(size, {&slot, 1});
  return open_slot(slot, size);
}

void free_stack(stack& unused) noexcept {
  std::byte* const slot = unused.slot;
  class_of(unused.size).warm.give({&slot, 1});
}

stack& stack_cache::take() noexcept { return open_slot(slots_.take(), default_stack); }

os::block_pool& stack_cache::source::pool() noexcept { return class_of(default_stack).warm; }

std::size_t stack_cache::source::create(std::span<std::byte*> slots) noexcept {
  return create_slots(default_stack, slots);
}

std::size_t reserved_stack_bytes() noexcept { return mapped_bytes.load(std::memory_order_relaxed); }

// A stack is touched from the top down. No step is longer than the guard, so none leaves the slot.
std::size_t resident_bytes(const stack* any) noexcept {
  const os::errno_keeper keeper;
  const std::size_t page = os::page_size();
  const std::size_t step = std::max<std::size_t>(guard_bytes / page, 1);
  const std::uintptr_t top = (reinterpret_cast<std::uintptr_t>(any) / page + 1) * page;
  std::array<unsigned char, guard_bytes / 4096> resident{};
  for (std::size_t pages = 0;;) {
    if (mincore(reinterpret_cast<void*>(top - (pages + step) * page), step * page, resident.data()) != 0) return 0;
    for (std::size_t index = step; index != 0; --index, ++pages) {
      if ((resident[index - 1] & 1U) == 0) return pages * page;
    }
  }
}

stacks_kept_mapped::stacks_kept_mapped() noexcept { readers.fetch_add(1); }
stacks_kept_mapped::~stacks_kept_mapped() { readers.fetch_sub(1); }

void release_stacks(bool all) {
  for (std::size_t size = smallest_stack; size <= largest_stack; size *= 2) release_class(size, all);
}

}  // namespace weft::fiber
