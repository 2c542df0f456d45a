// Telling which stacks look alike.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/debug/stacks.hpp>

namespace weft::diag {

// The addresses that it shows. Two stacks that differed only in weft's inner frames, which are trimmed, have the same.
[[nodiscard]] std::vector<std::uintptr_t> shape_of(const debug::stack_trace& stack);

}  // namespace weft::diag
