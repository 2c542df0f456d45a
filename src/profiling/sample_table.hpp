// Sums of samples by stack and labels. Any thread may add to it, in a signal handler too: it takes no lock, and its
// memory is mapped in advance and paged in on demand. Entries are never changed but for their sums, nor removed.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <weft/debug/profile.hpp>

#include "diag/stack_book.hpp"
#include "diag/unwind.hpp"
#include "sched/goroutine.hpp"

namespace weft::profiling {

// The label that holds a goroutine's name.
inline constexpr std::string_view name_key = "goroutine";

class sample_table {
 public:
  sample_table() noexcept;
  sample_table(const sample_table&) = delete;
  sample_table& operator=(const sample_table&) = delete;
  ~sample_table();

  // `subject` gives the labels. It may be null, and must belong to the calling thread.
  void add(const diag::trace& stack, const sched::goroutine* subject, std::int64_t count, std::int64_t time) noexcept;

  // Each has two values: the count and the time. What did not fit is in one of its own. A goroutine may wait.
  [[nodiscard]] std::vector<debug::profile::sample> samples(diag::inner_frames inner) const;

 private:
  struct entry;
  struct sums {
    std::atomic<std::int64_t> count{0};
    std::atomic<std::int64_t> time{0};
  };

  [[nodiscard]] std::span<std::atomic<entry*>> slots() const noexcept;
  [[nodiscard]] sums& sums_for(const diag::trace& stack, std::string_view labels) noexcept;
  [[nodiscard]] entry* make_entry(const diag::trace& stack, std::string_view labels) noexcept;

  std::byte* memory_;  // the slots, then the entries
  std::atomic<std::size_t> used_;
  sums lost_;
};

}  // namespace weft::profiling
