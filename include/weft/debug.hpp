// Looking into a running program.
#pragma once

#include <cstdint>
#include <string>

namespace weft::debug {

// Every goroutine in the order of its id, in Go's layout: `goroutine 19 [chan receive]: NAME`, its backtrace, its
// creator, a line with its age, and a blank line. Nothing is stopped for it, so each is as of its own moment. The
// caller may yield or wait meanwhile. <weft/debug/stacks.hpp> has the same as data.
[[nodiscard]] std::string goroutine_dump();

// Totals since the process started, but for `threads`.
struct scheduler_stats {
  std::uint64_t goroutines_started = 0;
  std::uint64_t switches = 0;     // times that a goroutine was started or resumed
  std::uint64_t steals = 0;       // times that a processor took work from another
  std::uint64_t handoffs = 0;     // times that a processor was taken from a blocked thread
  std::uint64_t preemptions = 0;  // times that a goroutine was made to give way
  std::uint64_t threads_created = 0;
  std::uint64_t threads = 0;  // those that weft has now, its monitor and other helpers included
};

[[nodiscard]] scheduler_stats stats() noexcept;

}  // namespace weft::debug
