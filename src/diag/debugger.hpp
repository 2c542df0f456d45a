// What tools/weft-gdb.py needs to find goroutines, in a program with no debug information.
#pragma once

namespace weft::diag {

void describe_to_debuggers() noexcept;

}  // namespace weft::diag
