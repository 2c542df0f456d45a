// A queue of runnable goroutines that a group's Ps share.
//
// It has a part for every few Ps, so that they do not all write one cache line. A thread adds to its own part, which
// keeps the order of what it adds, and takes from that one first. A part's lock guards it, and is a leaf.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "os/futex.hpp"
#include "os/mapped_deque.hpp"
#include "sched/machine.hpp"

namespace weft::sched {

class global_queue {
 public:
  // A hint, or ordered by the caller's fence.
  [[nodiscard]] std::size_t size() const noexcept {
    std::size_t sum = parts_[0].size();
    for (std::uint32_t index = count() - 1; index != 0; --index) sum += parts_[index].size();
    return sum;
  }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  // For one thread at a time, with a number that never falls.
  void divide_among(std::uint32_t procs) noexcept {
    count_.store(std::clamp(procs / procs_per_part, 1U, most_parts), std::memory_order_relaxed);
  }

  void push(std::span<goroutine* const> batch) noexcept { parts_[detail::this_thread()->number % count()].push(batch); }

  // Takes one P's share of a part, when there are `procs`, or as many as fit. Returns how many.
  [[nodiscard]] std::size_t take(std::span<goroutine*> taken, std::size_t procs) noexcept {
    const std::uint32_t parts = count();
    const std::uint32_t own = detail::this_thread()->number % parts;
    // Every fourth time it starts at each part in turn, or one would starve that has no taker of its own.
    const std::uint32_t turn = parts > 1 ? parts_[own].next_turn() : 0;
    const std::uint32_t first = turn % 4 == 3 ? turn / 4 % parts : own;
    std::size_t found = 0;
    for (std::uint32_t step = 0; step != parts && found == 0; ++step) {
      found = parts_[(first + step) % parts].take(taken, std::max<std::size_t>(procs / parts, 1));
    }
    return found;
  }

  // Null if it is empty.
  [[nodiscard]] goroutine* pop() noexcept {
    goroutine* first = nullptr;
    return take({&first, 1}, 1) != 0 ? first : nullptr;
  }

  void shrink() noexcept { std::ranges::for_each(std::span{parts_}.first(count()), &part::shrink); }

 private:
  static constexpr std::uint32_t procs_per_part = 8;
  static constexpr std::uint32_t most_parts = 16;

  class alignas(64) part {
   public:
    // Relaxed: as for the whole.
    [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }

    // Relaxed: a count that is lost only repeats a turn.
    [[nodiscard]] std::uint32_t next_turn() noexcept {
      const std::uint32_t turn = turns_.load(std::memory_order_relaxed);
      turns_.store(turn + 1, std::memory_order_relaxed);
      return turn;
    }

    void push(std::span<goroutine* const> batch) noexcept {
      const os::locked guard{lock_};
      for (goroutine* const each : batch) queue_.push_back(each);
      size_.store(queue_.size(), std::memory_order_relaxed);
    }

    [[nodiscard]] std::size_t take(std::span<goroutine*> taken, std::size_t takers) noexcept {
      if (size() == 0) return 0;
      const os::locked guard{lock_};
      const std::size_t count = std::min({taken.size(), queue_.size(), queue_.size() / takers + 1});
      for (goroutine*& each : taken.first(count)) each = queue_.pop_front();
      size_.store(queue_.size(), std::memory_order_relaxed);
      return count;
    }

    void shrink() noexcept {
      const os::locked guard{lock_};
      queue_.shrink();
    }

   private:
    os::lock lock_;
    std::atomic<std::uint32_t> turns_{0};  // takes by the threads whose own part it is
    std::atomic<std::size_t> size_{0};
    os::mapped_deque<goroutine> queue_;
  };

  // Relaxed: whoever must see what was added to a part has passed a fence since its adder read this.
  [[nodiscard]] std::uint32_t count() const noexcept { return count_.load(std::memory_order_relaxed); }

  std::atomic<std::uint32_t> count_{1};
  std::array<part, most_parts> parts_;
};

}  // namespace weft::sched
