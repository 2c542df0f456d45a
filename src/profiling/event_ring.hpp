// Bounded storage for a timeline's events. Each thread fills a chunk of its own, and then swaps it for an unused one or
// for the one that has been full longest.
//
// Invariants: a chunk has one writer. lock_ guards the queue of full chunks and the counts beside it, and is a leaf.
// Readers take no lock: a chunk's `uses` changes before any of its events is overwritten.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "os/clock.hpp"
#include "os/futex.hpp"
#include "os/mapped_array.hpp"
#include "sched/events.hpp"

namespace weft::profiling {

// debug::thread_state, and what a snapshot never shows.
enum class phase : std::uint8_t { unknown, running, spinning, syscall, suspended, polling, parked, created, retired };

// An event of a goroutine is told of the thread that reported it, and any other of the thread that it befell.
struct logged_event {
  static constexpr std::uint16_t no_processor = 0xffff;

  os::nanos time;
  std::uint64_t goroutine;  // the subject, or the one on the thread, or 0
  std::int32_t thread_id;
  std::uint16_t worker;     // the thread's number; 0 unless it runs goroutines
  std::uint16_t processor;  // that the thread holds, gets or loses
  std::uint16_t name;       // the subject's, unless it was readied
  std::uint16_t victim;     // stole
  std::uint8_t count;       // stole: how many. parked, readied: the wait_reason
  sched::event_kind kind;
  phase before;  // of the thread, unless it is a goroutine's event
  phase after;
};

static_assert(sizeof(logged_event) == 32);

class event_ring {
 public:
  // Threads are told apart by their records' numbers, which are below this.
  static constexpr std::size_t most_writers = 0x10000;

  // A chunk whose events are all older than `keep` is reused before an unused one.
  event_ring(std::size_t bytes, os::nanos keep) noexcept;

  // For the thread with that number, inside a scope.
  void append(std::uint32_t writer, const logged_event& added) noexcept;
  // For the same thread, when it ends.
  void retire(std::uint32_t writer) noexcept;

  struct contents {
    std::vector<logged_event> events;  // by time
    os::nanos lost_until;              // some events up to this time have given way; they are all left out
  };

  // The events from `begin` to `end`, while writers go on.
  [[nodiscard]] contents read(os::nanos begin, os::nanos end) const;

 private:
  struct alignas(64) chunk {
    std::atomic<std::uint64_t> uses;
    std::atomic<std::size_t> size;
    std::uint64_t serial;  // orders the chunks of one writer
    chunk* next_full;
    std::array<logged_event, 127> events;
  };

  [[nodiscard]] chunk* swap(chunk* full, os::nanos now) noexcept;
  void queue(chunk& full) noexcept;

  os::nanos keep_;
  os::mapped_array<chunk> chunks_;
  os::mapped_array<chunk*> filling_{most_writers, "a trace"};

  alignas(64) os::lock lock_;
  chunk* oldest_ = nullptr;
  chunk* newest_ = nullptr;
  std::uint64_t serials_ = 0;
  std::atomic<std::size_t> touched_{0};
  std::atomic<os::nanos> lost_until_{0};
};

}  // namespace weft::profiling
