// Users' text, made safe to show in a line: for metrics, and for the policies and diagnostics that build on them.
#pragma once

#include <string>
#include <string_view>

namespace weft::metrics::detail {

// With control characters escaped, so that it cannot add a line or steer a terminal.
void append_printable(std::string& text, std::string_view added);

// The same between double quotes, with a backslash before each of those and each backslash.
[[nodiscard]] std::string in_quotes(std::string_view text);

}  // namespace weft::metrics::detail
