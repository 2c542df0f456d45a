// The block and mutex profiles, from the scheduler's events. They listen only while a rate is set.
//
// A wait's length is known when it is readied. The mutex profile then takes the waker's stack; the block profile takes
// the waiter's when it is resumed, since only then does one thread have it to itself.
#include <algorithm>
#include <atomic>
#include <mutex>

#include "diag/annex.hpp"
#include "diag/unwind.hpp"
#include "profiling/sample_table.hpp"
#include "profiling/sources.hpp"
#include "sched/machine.hpp"

namespace weft::profiling {
namespace {

using detail::wait_reason;
using os::nanos;
using sched::goroutine;
using sched::machine;

// In a goroutine's annex. A wait that began before `listening_since` has left no note, or a stale one.
struct wait_note {
  nanos began;
  nanos length;
};

constinit std::mutex changing;  // guards changes of all below
constinit std::atomic<nanos> block_rate{0};
constinit std::atomic<int> mutex_fraction{0};
constinit std::atomic<nanos> listening_since{0};

// Never destroyed: goroutines may wait during exit.
struct tables {
  [[nodiscard]] static tables& instance() {
    static tables& both = *new tables;
    return both;
  }

  sample_table block;
  sample_table mutex;
};

bool is_lock(wait_reason reason) noexcept {
  return reason == wait_reason::mutex || reason == wait_reason::write_lock || reason == wait_reason::read_lock;
}

void note_unlock(machine& waker, nanos length) noexcept {
  const int fraction = mutex_fraction.load();
  if (fraction == 0 || waker.random.below(static_cast<std::uint32_t>(fraction)) != 0) return;
  // The scheduling loop wakes a waiter whose time is up, and unlocks nothing.
  if (!waker.runs_goroutine() && waker.role.load() != sched::m_role::plain) return;
  diag::trace stack;
  diag::unwind_own(fiber::position::here(), diag::stop::waiting, stack);
  tables::instance().mutex.add(stack, &waker.running(), fraction, std::min(length, os::never / fraction) * fraction);
}

void note_wait(machine& resumer, goroutine& waiter, nanos length) noexcept {
  const nanos rate = block_rate.load();
  if (rate == 0) return;
  constexpr std::uint32_t half = 1U << 31U;
  const nanos high = resumer.random.below(half);
  const std::int64_t count = waits_represented(length, rate, (high * half + resumer.random.below(half)) % rate);
  if (count == 0) return;
  diag::trace stack;
  if (&resumer.running() == &waiter) {
    diag::unwind_own(fiber::position::here(), diag::stop::waiting, stack);
  } else {
    diag::unwind(waiter.context.saved_position(), diag::stop::waiting, diag::stack_memory::of(*waiter.stack), stack);
  }
  tables::instance().block.add(stack, &waiter, count, std::max(length, rate));
}

void observe(machine& reporter, const sched::event& happened) noexcept {
  using enum sched::event_kind;
  if (happened.kind != parked && happened.kind != readied && happened.kind != resumed) return;
  goroutine& subject = *happened.g;
  auto& note = diag::annex_part<wait_note, diag::contention_annex, diag::latency_annex>(subject);
  const wait_reason reason = subject.reason.load();
  if (happened.kind == parked) {
    note = {.began = reason == wait_reason::sleep || reason == wait_reason::io ? 0 : os::now(), .length = 0};
  } else if (note.began < listening_since.load()) {
    return;
  } else if (happened.kind == readied) {
    note.length = std::max<nanos>(os::now() - note.began, 1);
    if (is_lock(reason)) note_unlock(reporter, note.length);
  } else if (const nanos length = std::exchange(note, {}).length; length != 0) {
    note_wait(reporter, subject, length);
  }
}

template <class Rate>
Rate change_rate(std::atomic<Rate>& setting, Rate rate) {
  const auto is_wanted = [] { return block_rate.load() != 0 || mutex_fraction.load() != 0; };
  static_cast<void>(tables::instance());  // an observer cannot make them
  const std::lock_guard guard{changing};
  const bool listened = is_wanted();
  const Rate old = setting.exchange(rate);
  if (is_wanted() && !listened) {
    listening_since.store(os::now());
    sched::subscribe(observe);
  }
  if (listened && !is_wanted()) sched::unsubscribe(observe);
  return old;
}

}  // namespace

debug::profile contention_profile(debug::profile_kind kind) {
  const tables& both = tables::instance();
  const sample_table& table = kind == debug::profile_kind::block ? both.block : both.mutex;
  return make_profile(kind, table.samples(diag::inner_frames::trimmed));
}

}  // namespace weft::profiling

void weft::detail::set_block_profile_rate(nanos rate) {
  // Sums of a larger one could overflow.
  constexpr nanos largest = 3600 * os::second;
  profiling::change_rate(profiling::block_rate, std::min(rate, largest));
}

int weft::debug::set_mutex_profile_fraction(int fraction) {
  return fraction < 0 ? profiling::mutex_fraction.load() : profiling::change_rate(profiling::mutex_fraction, fraction);
}
