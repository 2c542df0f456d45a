// How much a CPU quota has held the process back.
#pragma once

#include <cstdint>
#include <optional>

#include "os/cgroup.hpp"
#include "os/clock.hpp"

namespace weft::os {

struct throttling {
  std::uint64_t periods;
  std::uint64_t throttled_periods;
  nanos throttled;
};

// The totals of the cgroup that has the tightest quota, of either version; of the innermost if none has one.
// Nothing without a CPU controller. Reads files and allocates.
[[nodiscard]] std::optional<throttling> read_throttling(const cgroup_place& place);

}  // namespace weft::os
