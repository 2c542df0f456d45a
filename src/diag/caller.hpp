// Who is calling, found without entering the runtime: so also in a signal handler, and during a crash.
#pragma once

#include "sched/machine.hpp"

namespace weft::diag {

// The record of the calling goroutine, or the stand-in of a thread that has called weft; otherwise null.
[[nodiscard]] inline sched::goroutine* calling_record() noexcept {
  detail::thread_state* const thread = detail::this_thread();
  return thread != nullptr ? &sched::machine::of(*thread).running() : nullptr;
}

// Null on a plain thread.
[[nodiscard]] inline sched::goroutine* calling_goroutine() noexcept {
  sched::goroutine* const record = calling_record();
  return record != nullptr && record->kind != sched::g_kind::plain_thread ? record : nullptr;
}

}  // namespace weft::diag
