// The list of observers.
#include "sched/events.hpp"

#include <algorithm>
#include <array>

#include "sched/machine.hpp"

extern "C" {
[[gnu::section(".probes"), gnu::used]] constinit std::atomic<std::uint32_t> weft_listeners{0};
}

namespace weft::sched {
namespace {

using detail::real_atomics;

constexpr std::uint32_t one_observer = 1U << 16U;
constinit std::array<std::atomic<observer>, 8> observers{};

void replace(observer before, observer after) noexcept {
  const auto takes = [&](std::atomic<observer>& slot) {
    observer expected = before;
    return slot.compare_exchange_strong(expected, after);
  };
  WEFT_CHECK(std::ranges::any_of(observers, takes), "the list of the scheduler's observers is full, or lacks this one");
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
  fence_all_threads();
  for (const machine* m = newest_machine(); m != nullptr; m = m->older_record) {
    const std::uint64_t seen = m->reports.read();
    for (unsigned round = 0; seen % 2 != 0 && m->reports.read() == seen; ++round) real_atomics::back_off(round);
  }
}

void tell_listeners(const event& happened) noexcept {
  machine& reporter = machine::of(*detail::this_thread());
  reporter.reports.add();
  // Pairs with the heavy fence in unsubscribe(): either that sees the odd count, or this sees the empty slot.
  real_atomics::light_fence();
  for (const std::atomic<observer>& slot : observers) {
    // Acquire: pairs with replace(), and sees what the observer has set up.
    if (const observer each = slot.load(std::memory_order_acquire)) each(reporter, happened);
  }
  reporter.reports.add();
}

void tell_listeners(event_kind kind, goroutine& subject) noexcept {
  if (subject.kind != g_kind::plain_thread) tell_listeners({.kind = kind, .g = &subject});
}

}  // namespace weft::sched
