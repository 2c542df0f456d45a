// Wait attribution: where each goroutine's time goes.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::debug {

struct wait_times {
  std::chrono::nanoseconds running{};
  std::chrono::nanoseconds runnable{};  // it waited for a processor
  std::chrono::nanoseconds syscall{};   // its thread slept in the kernel, as in read() or on a std::mutex
  std::chrono::nanoseconds network{};   // it waited for a socket or another descriptor
  std::chrono::nanoseconds channel{};   // also select, futures and contexts
  std::chrono::nanoseconds lock{};      // also semaphores, condition variables and wait groups
  std::chrono::nanoseconds asleep{};

  [[nodiscard]] std::chrono::nanoseconds total() const noexcept {
    return running + runnable + syscall + network + channel + lock + asleep;
  }
};

struct goroutine_waits {
  std::uint64_t id = 0;
  std::string name{};
  wait_times times{};
};

// The sum over all goroutines of one name, those that have ended too.
struct named_waits {
  std::string name{};  // empty for goroutines with none
  std::uint64_t alive = 0;
  std::uint64_t ended = 0;
  wait_times times{};
};

// Diagnostics tell this many names apart, by their first bytes. Further ones all count as `other_names`.
inline constexpr std::size_t most_names = 1000;
inline constexpr std::size_t longest_name = 120;
inline constexpr const char* other_names = "(other names)";

struct wait_report {
  std::chrono::nanoseconds length{};          // for how long time has been counted
  std::vector<goroutine_waits> goroutines{};  // the live ones, by id
  std::vector<named_waits> names{};           // the greatest total first
};

// Time is counted while any recorder exists. They share one count, which begins when the first is made and is dropped
// with the last. It adds work to each switch, and 128 bytes to each goroutine.
//
// No call parks. Making the first recorder and each report take time in proportion to the number of goroutines.
class wait_recorder {
 public:
  wait_recorder();
  wait_recorder(const wait_recorder&) = delete;
  wait_recorder& operator=(const wait_recorder&) = delete;
  ~wait_recorder();

  // Waits in progress count up to now. Each goroutine is counted exactly once, even if it ends meanwhile.
  [[nodiscard]] wait_report report() const;
};

// A table of the sums by name, then one of the `most_goroutines` live goroutines that have waited longest.
[[nodiscard]] std::string to_string(const wait_report& report, std::size_t most_goroutines = 100);

}  // namespace weft::debug
