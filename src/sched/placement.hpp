// Which CPUs weft's threads run on. A group with CPUs of its own keeps its threads there, and all of weft's other
// threads off them, as long as that leaves those a CPU. A pinned thread stays where it is.
#pragma once

#include "os/thread.hpp"
#include "sched/group.hpp"

namespace weft::sched {

// The CPUs that the process may use: the main thread's, as they were before any pin_to_cpu.
[[nodiscard]] os::cpu_mask process_cpus() noexcept;

// Those that groups have for themselves.
[[nodiscard]] os::cpu_mask claimed_cpus() noexcept;

// An empty mask ends the group's claim. Moves the threads that this concerns.
void claim_cpus(processor_group& group, const os::cpu_mask& cpus) noexcept;

// For a helper thread, whose own maker may have been pinned.
void move_to_shared_cpus() noexcept;

// For one of weft's threads, throughout its life.
class placed_thread {
 public:
  explicit placed_thread(machine& m) noexcept;
  placed_thread(const placed_thread&) = delete;
  placed_thread& operator=(const placed_thread&) = delete;
  ~placed_thread();

 private:
  machine& m_;
};

// For the thread itself, inside a scope. Returns an errno value, or 0.
[[nodiscard]] int pin(machine& m, int cpu) noexcept;
void unpin(machine& m) noexcept;

}  // namespace weft::sched
