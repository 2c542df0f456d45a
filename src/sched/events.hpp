// The scheduler's events: the one source for traces, profiles, wait times and static probes.
//
// While nobody listens, an event costs one load and a branch. An observer is called on the thread where the event
// happens, inside a scope, perhaps in a signal handler and under any of the runtime's locks. So it may not allocate,
// print, wait for a goroutine, or take a lock that is not a leaf.
//
// A goroutine's events never overlap: each comes after its status is stored, and before any other thread can act on
// that status. Stand-ins for threads have none.
#pragma once

#include <atomic>
#include <cstdint>

#include <weft/detail/scope.hpp>

// Not 0 while anyone listens. The kernel counts attached probes in its low half, and subscribe() in its high half.
extern "C" [[gnu::visibility("hidden")]] std::atomic<std::uint32_t> weft_listeners;

namespace weft::sched {

struct machine;
struct processor;

enum class event_kind : std::uint8_t {
  // Of `g`. The thread that reports one of the first three need not be its own.
  created,   // it is runnable; the reporting thread runs its creator, unless a timer started it
  parked,    // on the reporting thread, on its own stack; or, with no stack yet, until a descriptor is ready
  readied,   // the reporting thread runs its waker, unless a timer or a descriptor woke it
  requeued,  // it has yielded, or been preempted at a weft call
  resumed,   // the reporting thread is about to switch to it, or it goes on without having left
  ended,

  // Of `m`, which need not be the reporting thread.
  thread_started,
  thread_ended,
  thread_changed,  // its `state` or `spinning` has changed
  attached,        // to `p`
  detached,        // from `p`
  stole,           // `count` goroutines from `victim`, for `p`
  handed_off,      // it is blocked, and has lost `p`
  preempted,       // its goroutine was made to give way
};

struct event {
  event_kind kind;
  std::uint32_t count = 0;
  detail::goroutine* g = nullptr;
  machine* m = nullptr;
  const processor* p = nullptr;
  const processor* victim = nullptr;
};

using observer = void (*)(machine& reporter, const event& happened) noexcept;

// When it returns, `added` is told of every event whose status store the caller cannot see yet. It may sleep.
void subscribe(observer added) noexcept;
// When it returns, no call of `removed` is in progress. Call outside a scope.
void unsubscribe(observer removed) noexcept;
// Waits until every call of an observer that could have missed the caller's stores has returned. Call outside a scope.
void await_observers() noexcept;

// An observer that needs only some events may stop counting as a listener between them. It is still called while
// others listen. These two never wait, and order nothing.
void pause_listening() noexcept;
void resume_listening() noexcept;

// The monitor calls it in each round, under the rules for observers.
inline constinit std::atomic<void (*)() noexcept> on_monitor_round{nullptr};

[[gnu::cold]] void tell_listeners(const event& happened) noexcept;
[[gnu::cold]] void tell_listeners(event_kind kind, detail::goroutine& subject) noexcept;

[[nodiscard]] WEFT_INLINE bool has_listeners() noexcept {
  // Pairs with the heavy fence in subscribe(): either this sees the listener, or that sees the status.
  detail::real_atomics::light_fence();
  return weft_listeners.load(std::memory_order_relaxed) != 0;
}

WEFT_INLINE void report(const event& happened) noexcept {
  if (has_listeners()) [[unlikely]] {
    tell_listeners(happened);
  }
}

WEFT_INLINE void report(event_kind kind, detail::goroutine& subject) noexcept {
  if (has_listeners()) [[unlikely]] {
    tell_listeners(kind, subject);
  }
}

}  // namespace weft::sched
