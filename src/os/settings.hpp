// Settings from the environment. Reading them allocates nothing.
#pragma once

#include <string_view>

namespace weft::os {

// The variable's value without the spaces around it; empty if it is not set.
[[nodiscard]] std::string_view trimmed_variable(const char* name) noexcept;

struct debug_settings {
  unsigned schedtrace = 0;  // milliseconds between two traces
  unsigned scheddetail = 0;
  unsigned netpolldebug = 0;
};

// From WEFT_DEBUG or, if that is unset or empty, from GODEBUG. Prints a line for each mistake.
[[nodiscard]] debug_settings read_debug_settings() noexcept;

}  // namespace weft::os
