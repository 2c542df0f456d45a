// The one thread that makes threads. Others only ask it, since making one takes libc's locks and passes on the
// maker's affinity and signal mask.
#pragma once

#include <cstdint>

namespace weft::preempt {

void start_supply();

// Has `chores` (see chores.hpp) done on a thread of their own. Never waits or allocates.
void request_chores(unsigned chores) noexcept;

// Whether a new worker was wanted and could not be had, the last time.
[[nodiscard]] bool is_out_of_threads() noexcept;

[[nodiscard]] std::uint64_t threads_created() noexcept;
[[nodiscard]] std::uint64_t thread_count() noexcept;

}  // namespace weft::preempt
