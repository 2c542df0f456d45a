// The scheduler's load at one moment: every processor, thread and shared queue.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weft/clock.hpp>
#include <weft/debug.hpp>
#include <weft/priority.hpp>

namespace weft::debug {

enum class processor_state : std::uint8_t {
  idle,
  running,  // a thread holds it
  stopped,  // its group now has fewer processors
};

// What a thread that runs goroutines is doing.
enum class thread_state : std::uint8_t {
  running,
  spinning,   // it holds a processor, and looks for work to steal
  syscall,    // its goroutine is blocked in the kernel, and its processor was passed on
  suspended,  // its goroutine was preempted, and waits on this thread for its next turn
  polling,    // it sleeps until a timer is due or a descriptor is ready
  parked,     // it is spare, or is locked to a goroutine that waits
};

// The enumerator's name.
[[nodiscard]] std::string_view to_string(thread_state state) noexcept;

// One P. The totals count from the start of the process, and never fall.
struct processor_load {
  std::uint32_t number = 0;  // unique among all groups
  std::uint32_t group = 0;   // an index into scheduler_snapshot::groups
  processor_state state = processor_state::idle;
  std::optional<std::uint32_t> thread{};  // the number of the thread that holds it
  std::size_t queued = 0;                 // runnable goroutines in its own queues
  bool has_next = false;                  // one of those is to run next, in the current slice
  std::size_t timers = 0;
  std::chrono::nanoseconds busy{};      // for how long a thread has held it
  std::chrono::nanoseconds spinning{};  // the part of `busy` that went on looking for work
  std::uint64_t switches = 0;           // times that it started or resumed a goroutine
  std::uint64_t steals = 0;             // times that it took work from another processor
  std::uint64_t handoffs = 0;           // times that it was taken from a blocked thread
};

// One M. The runtime's helper threads and the program's own are not listed.
struct thread_load {
  std::uint32_t number = 0;  // a later thread may get it again
  int id = 0;                // the kernel's
  std::uint32_t group = 0;
  thread_state state = thread_state::parked;
  std::optional<std::uint32_t> processor{};  // the number of the one that it holds
  std::uint64_t goroutine = 0;               // the id of the one on it, or 0
  bool locked = false;                       // to that goroutine
};

struct group_load {
  std::string name{};
  std::uint32_t processors = 0;  // that are not stopped; 0 once the group has closed
  std::uint32_t idle_processors = 0;
  std::array<std::size_t, 3> shared_queues{};  // runnable goroutines that no processor has taken, by priority

  [[nodiscard]] std::size_t queued(priority level) const noexcept {
    return shared_queues[static_cast<std::size_t>(level)];
  }
};

// Totals of the cgroup whose CPU quota binds the process.
struct cpu_throttling {
  std::uint64_t periods = 0;            // in which it ran
  std::uint64_t throttled_periods = 0;  // in which it used up its quota
  std::chrono::nanoseconds throttled{};
};

struct scheduler_snapshot {
  std::uint64_t version = 0;  // a later snapshot has a higher one
  time_point taken{};
  std::vector<group_load> groups{};          // the main one first
  std::vector<processor_load> processors{};  // by number; none until the first goroutine starts
  std::vector<thread_load> threads{};        // by number
  std::size_t goroutines = 0;
  scheduler_stats totals{};
  int cpus = 0;                                // that the process may run on
  std::optional<double> cpu_quota{};           // in CPUs
  std::optional<cpu_throttling> throttling{};  // none without a CPU cgroup

  [[nodiscard]] std::size_t threads_in(thread_state state) const noexcept;
};

// Stops no thread, and locks no processor or queue. Each processor's state, thread, busy time and switches are of
// one instant, and processors, threads and groups agree on who holds what; queue lengths are as of the call. It does
// not park, but reads the cgroup's files, and takes turns with other callers.
[[nodiscard]] scheduler_snapshot snapshot();

}  // namespace weft::debug
