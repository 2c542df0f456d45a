// Timelines of the scheduler, as Perfetto traces: open one at ui.perfetto.dev. In weft::profiling.
//
// Each processor has a track with a slice for every run of a goroutine, and an arrow to it from whatever started or
// woke it. Each thread has a track of its life: created, running, spinning, in a system call, parked, retired.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>

#include <weft/context.hpp>
#include <weft/error.hpp>

namespace weft::profiling {
class event_log;
}  // namespace weft::profiling

namespace weft::debug {

// The memory for events, of which each takes 32 bytes and a switch makes about three. When it is full the oldest give
// way, and the trace begins later.
inline constexpr std::size_t default_trace_memory = std::size_t{64} << 20U;
inline constexpr std::size_t least_trace_memory = std::size_t{64} << 10U;
inline constexpr std::size_t most_trace_memory = std::size_t{1} << 30U;

// How many calls of record_trace() and write_trace() may be under way.
inline constexpr int most_traces_at_once = 4;

// Waits for `length`, and returns the trace of that time. Fails with the context's error, or at once with
// std::errc::device_or_resource_busy if too many are under way.
[[nodiscard]] result<std::string> record_trace(const context& ctx, std::chrono::duration<double> length);
[[nodiscard]] inline result<std::string> record_trace(std::chrono::duration<double> length) {
  return record_trace({}, length);
}

// The same, into a file. One that cannot be created fails the call before it waits.
[[nodiscard]] result<void> write_trace(const context& ctx, const std::string& path,
                                       std::chrono::duration<double> length);
[[nodiscard]] inline result<void> write_trace(const std::string& path, std::chrono::duration<double> length) {
  return write_trace({}, path, length);
}

struct flight_options {
  std::chrono::duration<double> keep = std::chrono::seconds{10};
  std::size_t memory = default_trace_memory;  // the most that it uses
};

// Keeps the last seconds for as long as it exists, so that a program can save what led up to a slow request or an
// error. Any goroutine or thread may use it.
class flight_recorder {
 public:
  // Throws usage_error unless `keep` is positive and `memory` is from least_trace_memory to most_trace_memory.
  explicit flight_recorder(const flight_options& options = {});
  flight_recorder(const flight_recorder&) = delete;
  flight_recorder& operator=(const flight_recorder&) = delete;
  ~flight_recorder();

  // What it holds now; recording goes on. It does not park, and takes time in proportion to the events.
  [[nodiscard]] std::string trace() const;
  // The same, into a file.
  [[nodiscard]] result<void> write(const std::string& path) const;

 private:
  std::unique_ptr<profiling::event_log> log_;
};

}  // namespace weft::debug
