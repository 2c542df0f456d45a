// The one thread that makes threads. Others only ask it, since making one takes libc's locks and passes on the
// maker's affinity and signal mask.
#pragma once

#include <cstdint>

namespace weft::sched {
struct machine;
}  // namespace weft::sched

namespace weft::preempt {

void start_supply();

// Once every core computes, a new thread waits milliseconds for its first turn. So one is made to spare (hoglate).
void order_first_spares() noexcept;

struct helper_job {
  const char* thread_name;
  void (*run)(sched::machine& self) noexcept;
};

// Does the job, which must outlive it, on a thread of its own that neither holds up exit nor hides a deadlock. Returns
// an errno value, or 0.
[[nodiscard]] int start_helper(helper_job& job) noexcept;

// Has `chores` (see chores.hpp) done on a thread of their own. Never waits or allocates.
void request_chores(unsigned chores) noexcept;

// Makes it look for a crash to report. Safe in a signal handler.
void wake_supply() noexcept;

// Whether a new worker was wanted and could not be had, the last time.
[[nodiscard]] bool is_out_of_threads() noexcept;

[[nodiscard]] std::uint64_t threads_created() noexcept;
[[nodiscard]] std::uint64_t thread_count() noexcept;

}  // namespace weft::preempt
