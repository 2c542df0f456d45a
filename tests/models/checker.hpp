// Relacy, behind plain functions. It runs a scenario many times, each with another interleaving and other stale
// values, and fails it on a data race, a broken requirement or a livelock.
//
// Invariants: all of a scenario's threads take turns on one real thread. While a scenario is being set up, its accesses
// are neither interleaved nor checked. What it does to global variables is undone before the next execution.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <source_location>
#include <span>
#include <string_view>

namespace weft::detail {
struct thread_state;
}

namespace weft::models {

using site = std::source_location;

inline constexpr unsigned most_threads = 5;

enum class effect : std::uint8_t { acquire, release, fence };

// One thing that one line of the runtime asks of memory.
struct ordering {
  std::string_view file;  // from the project's root
  unsigned line;
  effect kind;

  bool operator==(const ordering&) const = default;
};

struct scenario {
  std::string_view name;
  void (*set_up)();
  std::uint64_t executions;  // in the quick form
};

[[nodiscard]] std::span<const scenario> scenarios() noexcept;

struct verdict {
  bool passed;
  std::uint64_t executions;
  std::string_view failure;
};

// Runs the executions numbered 1 to `executions`; the number is the seed. With `removed`, it runs them as if the
// runtime lacked that ordering. Without, it prints the steps that led to a failure.
[[nodiscard]] verdict check(const scenario& checked, std::uint64_t executions, std::optional<ordering> removed = {});

// Every ordering that the last check() came across.
[[nodiscard]] std::span<const ordering> orderings_reached() noexcept;

// The rest is for scenarios, and for the code that they run.

// For set-up. `record` is what the runtime knows the thread by.
void add_thread(void (*body)(void*), void* argument, detail::thread_state* record) noexcept;
[[nodiscard]] unsigned thread_index() noexcept;
[[nodiscard]] bool is_executing() noexcept;

// Any number below `count`.
[[nodiscard]] unsigned choose(unsigned count) noexcept;
void require(bool holds, const char* failure, site where = site::current()) noexcept;

// None of these orders memory.
void let_others_run(site where = site::current()) noexcept;
void park_thread() noexcept;
void unpark_thread(unsigned index) noexcept;
[[noreturn]] void end_thread() noexcept;

// An atomic variable, which always holds its latest value.
struct word {
  void* address;
  std::size_t size;
};

enum class change : std::uint8_t { exchange, add, bit_and, bit_or };

void note_construction(word made) noexcept;
void note_destruction(void* start, std::size_t size) noexcept;
[[nodiscard]] std::uint64_t load(word from, std::memory_order asked, site where) noexcept;
void store(word to, std::uint64_t value, std::memory_order asked, site where) noexcept;
std::uint64_t modify(word target, change how, std::uint64_t operand, std::memory_order asked, site where) noexcept;

struct comparison {
  std::uint64_t expected;
  std::uint64_t desired;
  std::memory_order success;
  std::memory_order failure;
  bool weak;
};
[[nodiscard]] bool compare_exchange(word target, comparison& asked, site where) noexcept;

enum class membarrier : std::uint8_t {
  paired,    // a heavy fence orders other threads only at their light fences: all that the shim promises
  anywhere,  // it orders them wherever they are, as the kernel does if the compiler has moved nothing
  refused,
};

// For set-up; the default is `paired`.
void set_membarrier(membarrier kind) noexcept;

// What stands in for detail::real_atomics.
struct shim {
  static void full_fence(site where = site::current()) noexcept;
  static void release_fence(site where = site::current()) noexcept;
  static void light_fence(site where = site::current()) noexcept;
  static void heavy_fence(site where = site::current()) noexcept;
  [[nodiscard]] static bool has_heavy_fence() noexcept;
  static void back_off(unsigned /*round*/, site where = site::current()) noexcept { let_others_run(where); }
};

}  // namespace weft::models
