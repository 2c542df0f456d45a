// Reading the scheduler's load from outside. Nothing here takes a lock of the scheduler's.
#pragma once

#include <weft/debug/snapshot.hpp>

#include "sched/machine.hpp"

namespace weft::diag {

// debug::snapshot() without what comes from the kernel: the CPUs, the quota and throttling.
[[nodiscard]] debug::scheduler_snapshot read_load();

// For a worker, from any thread.
[[nodiscard]] debug::thread_state state_of(const sched::machine& worker, bool has_processor) noexcept;

// Calls `visit` with the record of each thread that runs goroutines, newest first.
template <std::invocable<const sched::machine&> Visit>
void for_each_worker(Visit visit) {
  for (const sched::machine* m = sched::newest_machine(); m != nullptr; m = m->older_record) {
    if (m->role.load() == sched::m_role::worker) visit(*m);
  }
}

// Relaxed, both: to other threads these are hints.
[[nodiscard]] inline std::uint64_t id_of(const sched::goroutine& any) noexcept {
  return any.id.load(std::memory_order_relaxed);
}
[[nodiscard]] inline sched::g_status status_of(const sched::goroutine& any) noexcept {
  return any.status.load(std::memory_order_relaxed);
}

[[nodiscard]] constexpr bool is_alive(sched::g_status status) noexcept {
  return status != sched::g_status::idle && status != sched::g_status::dead;
}

}  // namespace weft::diag
