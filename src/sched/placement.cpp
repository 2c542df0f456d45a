// Affinity masks.
//
// Invariant: `placing`, a leaf, guards each group's `cpus` and each M's `placed_for`, `pinned` and `mask_before_pin`.
// A thread clears its `placed_for` before it ends, so no mask goes to a thread id that has been reused.
#include "sched/placement.hpp"

#include <unistd.h>

namespace weft::sched {
namespace {

constinit os::lock placing;
constinit bool ever_claimed = false;

os::cpu_mask unpinned_main_cpus() noexcept {
  const pid_t main_thread = getpid();
  for (const machine* m = newest_machine(); m != nullptr; m = m->older_record) {
    if (m->pinned.load() && m->thread_id == main_thread) return m->mask_before_pin;
  }
  return os::cpu_mask::of(main_thread);
}

os::cpu_mask claims_of(std::predicate<group_kind> auto counts) noexcept {
  os::cpu_mask claimed;
  for (const processor_group* const group : groups()) {
    if (counts(group->kind)) claimed = claimed.with(group->cpus);
  }
  return claimed;
}

// A background group uses what others leave over, so nobody keeps off its CPUs.
os::cpu_mask all_claims() noexcept {
  return claims_of([](group_kind kind) { return kind != group_kind::background; });
}

os::cpu_mask shared_cpus() noexcept {
  const os::cpu_mask all = unpinned_main_cpus();
  const os::cpu_mask exclusive = claims_of([](group_kind kind) { return kind == group_kind::exclusive; });
  for (const os::cpu_mask& rest : {all.without(all_claims()), all.without(exclusive)}) {
    if (rest.count() != 0) return rest;
  }
  return all;
}

void place(machine& m, const os::cpu_mask& shared) noexcept {
  const os::cpu_mask& own = m.placed_for->cpus;
  const os::cpu_mask wanted = m.placed_for->kind == group_kind::background ? own.without(all_claims()) : own;
  const os::cpu_mask& cpus = wanted.count() != 0 ? wanted : shared;
  if (m.pinned.load()) {
    m.mask_before_pin = cpus;
  } else {
    cpus.apply(m.thread_id);
  }
}

}  // namespace

os::cpu_mask process_cpus() noexcept {
  const detail::scope entered{detail::call::stays};
  const os::locked guard{placing};
  return unpinned_main_cpus();
}

os::cpu_mask claimed_cpus() noexcept {
  const detail::scope entered{detail::call::stays};
  const os::locked guard{placing};
  return all_claims();
}

void claim_cpus(processor_group& group, const os::cpu_mask& cpus) noexcept {
  const detail::scope entered{detail::call::stays};
  const os::locked guard{placing};
  if (cpus.count() == 0 && group.cpus.count() == 0) return;
  ever_claimed = true;
  group.cpus = cpus;
  const os::cpu_mask shared = shared_cpus();
  for (machine* m = newest_machine(); m != nullptr; m = m->older_record) {
    if (m->placed_for != nullptr) place(*m, shared);
  }
}

void move_to_shared_cpus() noexcept {
  const os::locked guard{placing};
  shared_cpus().apply();
}

placed_thread::placed_thread(machine& m) noexcept : m_(m) {
  const detail::race::hidden hidden;
  {
    const os::locked guard{placing};
    m.placed_for = &m.group();
    // Otherwise the mask that it has from its maker is right.
    if (ever_claimed) place(m, shared_cpus());
  }
  if (m.group().kind == group_kind::background) os::lower_this_thread();
}

placed_thread::~placed_thread() {
  const detail::race::hidden hidden;
  const os::locked guard{placing};
  m_.placed_for = nullptr;
}

int pin(machine& m, int cpu) noexcept {
  const os::locked guard{placing};
  if (!m.pinned.load()) m.mask_before_pin = os::cpu_mask::of(0);
  m.pinned.store(true);
  return os::cpu_mask::only(cpu).apply();
}

void unpin(machine& m) noexcept {
  const os::locked guard{placing};
  m.mask_before_pin.apply();
  m.pinned.store(false);
}

}  // namespace weft::sched
