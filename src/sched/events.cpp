// The list of observers.
#include "sched/events.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "sched/machine.hpp"
#include "sched/probes.hpp"

extern "C" {
[[gnu::section(".probes"), gnu::used]] constinit std::atomic<std::uint32_t> weft_listeners{0};
}

namespace weft::sched {
namespace {

using detail::real_atomics;

constexpr std::uint32_t one_observer = 1U << 16U;
constinit std::array<std::atomic<observer>, 8> observers{};
constinit std::atomic<std::size_t> slots_used{0};  // it never falls; subscribe()'s fence publishes it

void replace(observer before, observer after) noexcept {
  const auto takes = [&](std::atomic<observer>& slot) {
    observer expected = before;
    return slot.compare_exchange_strong(expected, after);
  };
  const auto index = static_cast<std::size_t>(std::ranges::find_if(observers, takes) - observers.begin());
  WEFT_CHECK(index != observers.size(), "the list of the scheduler's observers is full, or lacks this one");
  for (std::size_t used = slots_used.load(); used <= index && !slots_used.compare_exchange_weak(used, index + 1);) {
  }
}

// Without membarrier only time drains another core's stores.
void fence_all_threads() noexcept {
  real_atomics::heavy_fence();
  if (!real_atomics::has_heavy_fence()) os::sleep(os::millisecond);
}

}  // namespace

void subscribe(observer added) noexcept {
  const detail::race::hidden hidden;
  replace(nullptr, added);
  weft_listeners.fetch_add(one_observer);
  fence_all_threads();
}

void unsubscribe(observer removed) noexcept {
  const detail::race::hidden hidden;
  replace(removed, nullptr);
  weft_listeners.fetch_sub(one_observer);
  await_observers();
}

void pause_listening() noexcept { weft_listeners.fetch_sub(one_observer); }
void resume_listening() noexcept { weft_listeners.fetch_add(one_observer); }

void await_observers() noexcept {
  const detail::race::hidden hidden;
  fence_all_threads();
  for (const machine* m = newest_machine(); m != nullptr; m = m->older_record) {
    const std::uint64_t seen = m->reports.read();
    for (unsigned round = 0; seen % 2 != 0 && m->reports.read() == seen; ++round) real_atomics::back_off(round);
  }
}

void tell_listeners(const event& happened) noexcept {
  machine& reporter = machine::of(*detail::this_thread());
  // Relaxed: has_listeners() has read it before, and a listener that is still arriving may miss this event.
  const std::uint32_t listeners = weft_listeners.load(std::memory_order_relaxed);
  if (listeners % one_observer != 0) fire_probe(reporter, happened);
  if (listeners < one_observer) return;
  reporter.reports.add();
  // Pairs with the heavy fence in await_observers(): either that sees the odd count, or this sees the empty slot.
  real_atomics::light_fence();
  for (const std::atomic<observer>& slot : std::span{observers}.first(slots_used.load(std::memory_order_relaxed))) {
    // Acquire: pairs with replace(), and sees what the observer has set up.
    if (const observer each = slot.load(std::memory_order_acquire)) each(reporter, happened);
  }
  reporter.reports.add();
}

void tell_listeners(event_kind kind, goroutine& subject) noexcept {
  if (subject.kind != g_kind::plain_thread) tell_listeners({.kind = kind, .g = &subject});
}

}  // namespace weft::sched
