// Walking a stack: any thread's or goroutine's, even one that is changing. It never faults; a stack that changed
// under it shows as one whose end was not reached. Without a cache it is safe in a signal handler.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>

#include "diag/cfi.hpp"
#include "fiber/position.hpp"
#include "fiber/stack.hpp"

namespace weft::diag {

struct trace {
  static constexpr std::size_t deepest = 128;
  enum class ending : std::uint8_t { lost, complete, truncated };

  [[nodiscard]] std::span<const std::uintptr_t> addresses() const noexcept { return {storage.data(), size}; }

  // Innermost first. Each is within its instruction, not after it as a return address is.
  std::array<std::uintptr_t, deepest> storage;
  std::size_t size = 0;
  ending end = ending::lost;
};

// The memory that a walk may read.
struct stack_memory {
  // A goroutine's, which must stay mapped.
  [[nodiscard]] static stack_memory of(fiber::stack& space) noexcept {
    return {reinterpret_cast<std::uintptr_t>(space.bottom()), reinterpret_cast<std::uintptr_t>(space.top())};
  }

  [[nodiscard]] bool holds(std::uintptr_t address) const noexcept { return address >= low && address < high; }

  std::uintptr_t low = 0;
  std::uintptr_t high = 0;
  // Other pages too, if the kernel says that they can be read. Only for a thread that cannot end meanwhile.
  bool asks_kernel = false;
};

// How a thread came to be at a position.
enum class stop : std::uint8_t {
  interrupted,  // before the instruction at `pc`
  waiting,      // after the one before it
  in_kernel,    // likewise, and only `pc` and `sp` are known: the other registers are searched for on the stack
};

using rule_cache = std::unordered_map<std::uintptr_t, std::optional<frame_rules>>;

void unwind(const fiber::position& from, stop how, const stack_memory& memory, trace& result,
            rule_cache* cache = nullptr);

// The same for a position of the calling thread, on whichever stack.
void unwind_own(const fiber::position& from, stop how, trace& result) noexcept;

}  // namespace weft::diag
