// Finding every goroutine and its stack, while they all go on running.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/debug/stacks.hpp>

#include "diag/unwind.hpp"

namespace weft::diag {

// A goroutine's stack that the caller has already.
struct known_stack {
  std::uint64_t goroutine = 0;
  const trace* stack = nullptr;
};

// As debug::goroutines(). On a thread that runs no goroutine it never enters the runtime.
[[nodiscard]] std::vector<debug::goroutine_info> call_roll(const known_stack& known = {});

// Lets other goroutines run now and then, in a loop over all of them.
void share_processor(std::size_t done) noexcept;

}  // namespace weft::diag
