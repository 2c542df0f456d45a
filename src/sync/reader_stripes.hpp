// A shared_mutex's count of readers, spread over cache lines, so that readers on different cores share nothing.
//
// Invariants: the lock's readers are those counted here and those that it counts itself. Only the sum means anything,
// so a reader may leave through any count that is not zero. The stripes open and close under the lock's guard; they
// are closed, and all zero, while a writer is present.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <weft/shared_mutex.hpp>

#include "sched/processor.hpp"

namespace weft {

class shared_mutex::reader_stripes {
 public:
  // Twice as many as CPUs leave room for plain threads.
  [[nodiscard]] static std::uint32_t usual_count() noexcept {
    return std::min(std::bit_ceil(2 * os::usable_cpus()), 128U);
  }

  // These two return false if the lock must count the reader itself.
  [[nodiscard]] bool enter(detail::thread_state& thread) noexcept { return change(thread, 0, one_reader); }
  [[nodiscard]] bool leave(detail::thread_state& thread) noexcept { return change(thread, one_reader, -one_reader); }

  // Release: pairs with change(), and publishes the last writer's work.
  void open() noexcept {
    is_open_ = true;
    for (stripe& each : stripes_) each.word.store(0, std::memory_order_release);
  }

  // Returns how many readers they held. Acquire: pairs with change(), and so follows the reads of those that have left.
  [[nodiscard]] std::size_t close() noexcept {
    std::size_t readers = 0;
    if (!std::exchange(is_open_, false)) return readers;
    for (stripe& each : stripes_) readers += each.word.exchange(closed, std::memory_order_acquire) / one_reader;
    return readers;
  }

  [[nodiscard]] bool is_open() const noexcept { return is_open_; }

  reader_stripes* outlived_before = nullptr;  // see ~shared_mutex()

 private:
  static constexpr std::size_t closed = 1;
  static constexpr std::size_t one_reader = 2;

  struct alignas(64) stripe {
    std::atomic<std::size_t> word{closed};
  };

  [[nodiscard]] bool change(detail::thread_state& thread, std::size_t least, std::size_t difference) noexcept {
    const sched::processor* const p = sched::machine::of(thread).p();
    std::atomic<std::size_t>& word = stripes_[(p != nullptr ? p->number : ~thread.number) & (stripes_.size() - 1)].word;
    for (std::size_t seen = word.load(std::memory_order_relaxed); seen != closed && seen >= least;) {
      if (word.compare_exchange_weak(seen, seen + difference, std::memory_order_acq_rel, std::memory_order_relaxed)) {
        return true;
      }
    }
    return false;
  }

  std::vector<stripe> stripes_{usual_count()};
  bool is_open_ = false;
};

}  // namespace weft
