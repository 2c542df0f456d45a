// Small numbers for goroutines' names, which an observer can get without allocating.
//
// Invariants: an entry never changes once a slot refers to it. adding_ orders those who add one, and is a leaf.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include <weft/debug/waits.hpp>

#include "os/futex.hpp"
#include "os/mapped_array.hpp"
#include "sched/goroutine.hpp"

namespace weft::diag {

class name_table {
 public:
  using index = std::uint16_t;
  static constexpr index unnamed = 0;
  static constexpr index overflow = 1;
  static constexpr std::size_t capacity = debug::most_names + 2;

  // Call inside a scope.
  [[nodiscard]] index intern(std::string_view name) noexcept;

  // For an observer of that goroutine's event.
  [[nodiscard]] index intern(const sched::goroutine& subject) noexcept {
    const sched::g_extras* const extras = subject.own_extras();
    return extras != nullptr ? intern(extras->name) : unnamed;
  }

  [[nodiscard]] std::string_view operator[](index known) const noexcept;

  // Acquire: pairs with intern().
  [[nodiscard]] index size() const noexcept { return size_.load(std::memory_order_acquire); }

 private:
  struct entry {
    std::uint8_t length;
    std::array<char, debug::longest_name> text;
  };

  // Returns the name's index; or `unnamed`, with `slot` moved on to where it belongs.
  [[nodiscard]] index find(std::string_view name, std::size_t& slot) const noexcept;

  os::lock adding_;
  std::atomic<index> size_{overflow + 1};
  std::array<std::atomic<index>, 4096> slots_{};
  os::mapped_array<entry> entries_{capacity, "goroutines' names"};
};

}  // namespace weft::diag
