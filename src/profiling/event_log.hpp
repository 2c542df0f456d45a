// Recording the scheduler's events for a timeline. Any number of logs may record at once.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "diag/name_table.hpp"
#include "profiling/event_ring.hpp"

namespace weft::profiling {

// A stretch of time, with nothing missing.
struct recording {
  os::nanos begin = 0;
  os::nanos end = 0;
  bool cut_short = false;  // it would have begun earlier with more memory
  std::vector<logged_event> events{};
  std::vector<std::string> names{};  // by logged_event::name; empty where the id must do

  // How things stood at the end, which is all that is known of a thread with no events.
  std::vector<logged_event> last_states{};
  std::vector<std::pair<std::uint64_t, std::string>> last_names{};  // of the goroutines on those threads
  std::vector<std::uint16_t> processors{};                          // that were not stopped
  std::map<std::uint16_t, std::string> groups{};                    // by processor; empty for the main one
};

// Records from its construction to its destruction. Times are those of diag::fast_now().
class event_log {
 public:
  event_log(std::size_t bytes, os::nanos keep);
  event_log(const event_log&) = delete;
  event_log& operator=(const event_log&) = delete;
  ~event_log();

  // The last `keep` nanoseconds.
  [[nodiscard]] recording read();

 private:
  static void observe(sched::machine& reporter, const sched::event& happened) noexcept;
  void add(const sched::machine& reporter, const sched::event& happened, logged_event entry) noexcept;

  struct alignas(64) thread_phase {
    std::atomic<phase> last;
  };

  os::nanos keep_;
  os::nanos began_ = 0;
  std::atomic<event_log*> next_{nullptr};
  // What each worker was last seen to do. Relaxed: the scheduler orders the events that change one thread.
  os::mapped_array<thread_phase> phases_{event_ring::most_writers, "a trace"};
  diag::name_table names_;
  event_ring ring_;
};

}  // namespace weft::profiling
