// Turning a recording into tracks, slices and arrows.
#pragma once

#include <string>

#include "profiling/event_log.hpp"

namespace weft::profiling {

// A Perfetto trace. `clock_offset` leads from the recording's clock to CLOCK_BOOTTIME.
[[nodiscard]] std::string draw_timeline(const recording& recorded, os::nanos clock_offset);

}  // namespace weft::profiling
