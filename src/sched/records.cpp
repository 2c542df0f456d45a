// The pool of goroutine records.
//
// Records are carved from chunks in groups: the fewest whole pages that hold a whole number of them. A group whose
// records are all free can go back to the system; it then reads as zeros, which is what an idle record looks like.
// Each chunk is followed by its wings: memory for each of its records, in the same order, that costs nothing until it
// is touched. One holds their annexes, and the others rooms of three sizes for callables.
#include <algorithm>
#include <numeric>

#include "os/memory.hpp"
#include "sched/goroutine.hpp"

namespace weft::sched {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20U;

// It starts so many chunks' lengths after its chunk, and has so many records' sizes for each record.
struct wing {
  std::size_t start;
  std::size_t scale;
};

constexpr wing chunk_itself{0, 1};
constexpr wing annexes{1, 1};
constexpr std::array rooms{wing{2, 1}, wing{3, 2}, wing{5, 4}};
constexpr std::size_t lengths_with_wings = rooms.back().start + rooms.back().scale;

static_assert(annex_bytes <= annexes.scale * sizeof(goroutine));
static_assert(detail::room_bytes <= rooms.back().scale * sizeof(goroutine));

struct chunk {
  std::byte* start;
  std::atomic<std::size_t> used;  // bytes
  chunk* older;
};

constinit os::block_pool free_records;
constinit os::block_pool empty_groups;
constinit os::lock carving;  // guards growth of the chunks
constinit std::atomic<chunk*> newest_chunk{nullptr};

std::size_t group_bytes() noexcept { return std::lcm(os::page_size(), sizeof(goroutine)); }
constexpr std::size_t chunk_bytes() noexcept { return std::lcm(huge_page, sizeof(goroutine)); }

std::byte* place_in(const wing& part, std::byte* record) noexcept {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(record) % chunk_bytes();
  return record + part.start * chunk_bytes() + offset * (part.scale - 1);
}

void discard_with_wings(std::byte* first, std::size_t bytes) noexcept {
  const auto discard = [=](const wing& part) { os::discard(place_in(part, first), bytes * part.scale); };
  std::ranges::for_each(std::array{chunk_itself, annexes}, discard);
  std::ranges::for_each(rooms, discard);
}

chunk* add_chunk(chunk* older) noexcept {
  // The mapping's first page describes it. Chunks start at a multiple of their size, so groups do too.
  const std::size_t bytes = chunk_bytes();
  const std::size_t mapped = (1 + lengths_with_wings) * bytes;
  std::byte* const mapping = os::map(mapped, "goroutines");
  std::byte* const start = mapping + bytes - reinterpret_cast<std::uintptr_t>(mapping) % bytes;
  // Page faults would be most of the cost of a burst (spawn), but a small program should not pay for a huge page.
  os::use_huge_pages(mapping, mapped, false);
  if (older != nullptr) os::use_huge_pages(start, bytes, true);
  fiber::add_leak_root(start, lengths_with_wings * bytes);
  auto* const added = ::new (mapping) chunk{start, 0, older};
  newest_chunk.store(added, std::memory_order_release);  // pairs with for_each_record()
  return added;
}

std::byte* new_group() noexcept {
  if (std::byte* group = nullptr; empty_groups.take({&group, 1}) != 0) return group;
  const os::locked guard{carving};
  // Relaxed: the lock orders the writers, and a reader that is behind misses only records newer than its call.
  chunk* source = newest_chunk.load(std::memory_order_relaxed);
  if (source == nullptr || source->used.load(std::memory_order_relaxed) == chunk_bytes()) source = add_chunk(source);
  return source->start + source->used.fetch_add(group_bytes(), std::memory_order_relaxed);
}

}  // namespace

os::block_pool& record_source::pool() noexcept { return free_records; }

std::size_t record_source::create(std::span<std::byte*> records) noexcept {
  std::byte* const group = new_group();
  const std::size_t total = group_bytes() / sizeof(goroutine);
  const std::size_t count = std::min(total, records.size());
  // The cache hands out its last block first, and rising addresses suit the prefetcher.
  for (std::size_t index = 0; index != count; ++index) records[count - 1 - index] = group + index * sizeof(goroutine);
  for (std::size_t index = count; index != total; ++index) {
    std::byte* const surplus = group + index * sizeof(goroutine);
    free_records.give({&surplus, 1});
  }
  return count;
}

std::byte* annex_of(goroutine& any) noexcept { return place_in(annexes, reinterpret_cast<std::byte*>(&any)); }

void for_each_record(const std::function<void(goroutine&)>& visit) {
  for (const chunk* each = newest_chunk.load(std::memory_order_acquire); each != nullptr; each = each->older) {
    const std::size_t count = each->used.load(std::memory_order_relaxed) / sizeof(goroutine);
    for (goroutine& record : std::span{reinterpret_cast<goroutine*>(each->start), count}) visit(record);
  }
}

const void* newest_chunk_address() noexcept { return &newest_chunk; }

void release_records(bool all) {
  const std::size_t bytes = group_bytes();
  const std::size_t per_group = bytes / sizeof(goroutine);
  const std::vector<std::byte*> unused = free_records.take_unused(all);
  os::for_each_run(unused, sizeof(goroutine), [&](std::span<std::byte* const> run) {
    const std::size_t into_group = reinterpret_cast<std::uintptr_t>(run.front()) % bytes / sizeof(goroutine);
    const std::size_t before = std::min(run.size(), (per_group - into_group) % per_group);
    const std::size_t groups = (run.size() - before) / per_group;
    free_records.give(run.first(before));
    free_records.give(run.subspan(before + groups * per_group));
    if (groups == 0) return;
    // Otherwise the kernel would in time fill the holes again, to make huge pages.
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(run[before]) % chunk_bytes();
    if (groups * bytes != chunk_bytes()) os::use_huge_pages(run[before] - offset, chunk_bytes(), false);
    discard_with_wings(run[before], groups * bytes);
    for (std::size_t group = groups; group != 0; --group)
      empty_groups.give(run.subspan(before + (group - 1) * per_group, 1));
  });
}

}  // namespace weft::sched

// malloc would cost more than the rest of starting a goroutine, and far more when another core frees (go/large).
void* weft::detail::room_of(void* storage, std::size_t bytes) noexcept {
  const auto fits = [bytes](const sched::wing& part) { return bytes <= part.scale * sizeof(goroutine); };
  return sched::place_in(*std::ranges::find_if(sched::rooms, fits),
                         reinterpret_cast<std::byte*>(&goroutine::of_storage(storage)));
}
