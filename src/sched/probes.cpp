// The probes of the provider `weft`. Ids are goroutines' (0 for none), and names and reasons are C strings.
//
//   start(id, name, creator)   switch(id, name)   park(id, reason)   ready(id, waker)   yield(id)   end(id)
//   steal(thief P, victim P, count)               handoff(id, thread id, P)
//
// All share one semaphore, the low half of weft_listeners, so nothing here runs until a tool attaches.
#include "sched/probes.hpp"

#if __has_include(<sys/sdt.h>)

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include <bit>

#include "sched/census.hpp"
#include "sched/machine.hpp"
#include "sched/processor.hpp"

// A probe's note refers to its semaphore by one of these names.
#define weft_start_semaphore weft_listeners
#define weft_switch_semaphore weft_listeners
#define weft_park_semaphore weft_listeners
#define weft_ready_semaphore weft_listeners
#define weft_yield_semaphore weft_listeners
#define weft_end_semaphore weft_listeners
#define weft_steal_semaphore weft_listeners
#define weft_handoff_semaphore weft_listeners

static_assert(std::endian::native == std::endian::little, "a semaphore is the first 16 bits at its address");

namespace weft::sched {
namespace {

// Not every tool can read every operand that a compiler may choose, but all read a register.
template <class Value>
Value in_register(Value value) noexcept {
  __asm__("" : "+r"(value));
  return value;
}

std::uint64_t id_of(const goroutine& subject) noexcept {
  return in_register(subject.id.load(std::memory_order_relaxed));
}

// A tool cannot read a page that has yet to be faulted in.
const char* paged_in(const char* text) noexcept {
  static_cast<void>(*static_cast<const volatile char*>(text));
  return in_register(text);
}

const char* name_in(const goroutine& subject) noexcept {
  const g_extras* const extras = subject.own_extras();
  return paged_in(extras != nullptr ? extras->name.c_str() : "");
}

const char* reason_in(const goroutine& parked) noexcept {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the texts are literals
  return paged_in(text_of(parked.reason.load(std::memory_order_relaxed)).data());
}

// One that has parked may still be its thread's, while that fires timers and polls.
std::uint64_t cause_on(const machine& reporter) noexcept {
  const goroutine& current = reporter.running();
  const bool runs = current.status.load(std::memory_order_relaxed) == g_status::running;
  return in_register(runs ? id_of(current) : 0);
}

std::uint64_t wide(std::integral auto number) noexcept { return in_register(static_cast<std::uint64_t>(number)); }

}  // namespace

void fire_probe(machine& reporter, const event& happened) noexcept {
  const goroutine* const g = happened.g;
  switch (happened.kind) {
    case event_kind::created: STAP_PROBE3(weft, start, id_of(*g), name_in(*g), cause_on(reporter)); break;
    case event_kind::resumed: STAP_PROBE2(weft, switch, id_of(*g), name_in(*g)); break;
    case event_kind::parked: STAP_PROBE2(weft, park, id_of(*g), reason_in(*g)); break;
    case event_kind::readied: STAP_PROBE2(weft, ready, id_of(*g), cause_on(reporter)); break;
    case event_kind::requeued: STAP_PROBE1(weft, yield, id_of(*g)); break;
    case event_kind::ended: STAP_PROBE1(weft, end, id_of(*g)); break;
    case event_kind::stole:
      STAP_PROBE3(weft, steal, wide(happened.p->number), wide(happened.victim->number), wide(happened.count));
      break;
    case event_kind::handed_off:
      STAP_PROBE3(weft, handoff, id_of(happened.m->running()), wide(happened.m->thread_id), wide(happened.p->number));
      break;
    default: break;
  }
}

}  // namespace weft::sched

#else

void weft::sched::fire_probe(machine& /*reporter*/, const event& /*happened*/) noexcept {}

#endif
