// The diagnostic tool that runs beside the yardstick, so that its cost can be measured.
#pragma once

#include <memory>

namespace bench {

// Starts the tool that YARDSTICK_TOOL names, if any. It runs for as long as the result is kept. Throws
// std::invalid_argument for an unknown name.
std::shared_ptr<void> start_tool();

}  // namespace bench
