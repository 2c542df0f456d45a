// Priorities: which goroutine goes first when processors are scarce.
#pragma once

#include <cstdint>

namespace weft {

// Urgent goroutines run first, and preempt the others. Batch ones run when nothing else would. A goroutine is normal
// unless it is started with another priority, or sets one.
enum class priority : std::uint8_t { urgent, normal, batch };

// The calling goroutine's. On a plain thread it is normal.
[[nodiscard]] priority goroutine_priority() noexcept;

// Changes the calling goroutine's priority and returns the old one. Lowering it lets others run first. On a plain
// thread and on an exclusive thread it does nothing.
priority set_priority(priority level) noexcept;

// The share of each processor's time that a class is sure of, however much work there is above it.
struct priority_shares {
  double normal = 0.1;
  double batch = 0.05;
};

// Returns the old shares. Throws usage_error unless each is from 0.001 to 0.5, and both together at most 0.9.
priority_shares set_priority_shares(const priority_shares& shares);

}  // namespace weft
