// Profiles for `go tool pprof`. Link weft::profiling.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <vector>

#include <weft/clock.hpp>
#include <weft/context.hpp>
#include <weft/debug/stacks.hpp>
#include <weft/error.hpp>

namespace weft::debug {

enum class profile_kind : std::uint8_t {
  cpu,           // where threads compute, sampled at 100 Hz
  goroutine,     // where goroutines are
  block,         // where goroutines waited for channels and locks; empty until set_block_profile_rate()
  mutex,         // where locks that others waited for were unlocked; empty until set_mutex_profile_fraction()
  threadcreate,  // how many threads the runtime has made
  heap,          // where the memory in use was allocated; needs jemalloc
  allocs,        // the same, but shows all that was ever allocated first
};

// The name under /debug/pprof/: that of the enumerator, but "profile" for cpu.
[[nodiscard]] std::string_view to_string(profile_kind kind) noexcept;
[[nodiscard]] std::optional<profile_kind> profile_named(std::string_view name) noexcept;

// Each one's message() says what to do about it.
enum class profile_errc {
  already_running = 1,  // there is one CPU profile at a time
  needs_duration,       // a CPU profile is of a stretch of time
  kernel_too_old,       // its CPU timers would interrupt system calls
  no_jemalloc,
  heap_profiling_off,
};

[[nodiscard]] std::error_code make_error_code(profile_errc code) noexcept;

struct profile {
  struct value_type {
    std::string_view name;
    std::string_view unit;
  };

  struct sample {
    std::shared_ptr<const stack_trace> stack;  // never null
    std::vector<label> labels;                 // the user's, and `goroutine` for the goroutine's name if it has one
    std::vector<std::int64_t> values;          // one for each of `types`
  };

  // Gzipped protobuf, with symbols, files and lines.
  [[nodiscard]] std::string encode() const;
  // Go's `debug=1` form.
  [[nodiscard]] std::string text() const;
  // Writes encode() to a file, which it replaces. Waits for the disk, and fails as weft::file does.
  [[nodiscard]] result<void> write(const std::string& path) const;
  // What has changed since an earlier profile. Throws usage_error if that is of another kind.
  [[nodiscard]] profile since(const profile& earlier) const;

  profile_kind kind = profile_kind::cpu;
  std::vector<value_type> types;
  std::vector<sample> samples;  // largest first
  std::int64_t period = 1;      // between samples: nanoseconds for cpu, bytes for heap
  std::chrono::system_clock::time_point time;
  std::chrono::nanoseconds duration{};
};

// The profile as it stands now. May wait while symbols are read. Fails only for cpu, heap and allocs: with a
// profile_errc, or with the error of a system call.
[[nodiscard]] result<profile> take_profile(profile_kind kind);

}  // namespace weft::debug

namespace weft::detail {
[[nodiscard]] result<debug::profile> profile_over(const context& ctx, debug::profile_kind kind, nanos length);
class cpu_sampling;
}  // namespace weft::detail

namespace weft::debug {

// Waits for `length`, and returns the CPU profile of that time, or the change in any other. Also fails if `ctx` ends.
template <class Rep, class Period>
[[nodiscard]] result<profile> take_profile(const context& ctx, profile_kind kind,
                                           std::chrono::duration<Rep, Period> length) {
  return detail::profile_over(ctx, kind, detail::to_nanos(length));
}

template <class Rep, class Period>
[[nodiscard]] result<profile> take_profile(profile_kind kind, std::chrono::duration<Rep, Period> length) {
  return take_profile(context{}, kind, length);
}

// Samples every thread of the process from start() until stop() or its destruction. Move-only.
class cpu_profiler {
 public:
  // Does not wait. Fails with already_running or kernel_too_old, or with the system's error if it cannot have a timer
  // or a thread.
  [[nodiscard]] static result<cpu_profiler> start();

  cpu_profiler(cpu_profiler&& other) noexcept;
  cpu_profiler& operator=(cpu_profiler&& other) noexcept;
  ~cpu_profiler();

  // May wait while symbols are read. Throws usage_error if it has been stopped already, or moved from.
  [[nodiscard]] profile stop();

 private:
  explicit cpu_profiler(std::unique_ptr<detail::cpu_sampling> sampling) noexcept;

  std::unique_ptr<detail::cpu_sampling> sampling_;
};

}  // namespace weft::debug

namespace weft::detail {
void set_block_profile_rate(nanos rate);
}

namespace weft::debug {

// From now on the block profile has every wait of at least `rate`, and a fair sample of the shorter ones, scaled up.
// 1ns records all; zero stops recording. Does not park.
template <class Rep, class Period>
void set_block_profile_rate(std::chrono::duration<Rep, Period> rate) {
  detail::set_block_profile_rate(detail::to_nanos(rate));
}

// From now on the mutex profile has one in `fraction` of the unlocks that wake a goroutine, scaled up. 0 stops
// recording, and a negative one only reads. Returns the old value. Does not park.
int set_mutex_profile_fraction(int fraction);

}  // namespace weft::debug

template <>
struct std::is_error_code_enum<weft::debug::profile_errc> : std::true_type {};
