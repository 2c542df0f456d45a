// Routing by lane.
//
// Invariant: nothing stays in a closed group's queues. Whoever closes it, or adds to them, then fences and looks.
#include "sched/dispatch.hpp"

#include <algorithm>

#include "sched/lifetime.hpp"
#include "sched/priorities.hpp"
#include "sched/simulation.hpp"

namespace weft::sched {
namespace {

// All of `batch` are in one lane.
void deliver(std::span<goroutine* const> batch, bool prompt) noexcept {
  // An M that was already picking when exit began must not find what a static destructor has woken or started.
  if (exiting.load()) return;
  const priority level = batch.front()->level();
  processor_group* group = groups()[group_index_of(batch.front()->lane())];
  if (group->is_simulated()) return deliver_to_simulation(*group, batch);
  if (group->is_closed()) {
    group = &main_group;
    for (goroutine* const each : batch) each->set_lane(make_lane(main_group.index, level));
  }
  if (level != priority::normal) group->note_priorities();
  (prompt && level == priority::normal ? group->prompt : group->queues[level]).push(batch);
  announce_work(*group);
  if (group->is_closed()) return forward_to_main(*group);
  if (level == priority::urgent) make_way_for_urgent(*group);
}

}  // namespace

void dispatch(goroutine& runnable) noexcept {
  goroutine* const only = &runnable;
  deliver({&only, 1}, false);
}

void dispatch_prompt(std::span<goroutine* const> woken) noexcept {
  while (!woken.empty()) {
    const auto other = std::ranges::find_if(woken, [&](goroutine* each) { return each->lane() != woken[0]->lane(); });
    const auto count = static_cast<std::size_t>(other - woken.begin());
    deliver(woken.first(count), true);
    woken = woken.subspan(count);
  }
}

void forward_to_main(processor_group& closed) noexcept {
  const auto empty_out = [&](global_queue& queue) {
    while (goroutine* const each = closed.is_closed() ? queue.pop() : nullptr) dispatch(*each);
  };
  empty_out(closed.prompt);
  std::ranges::for_each(closed.queues.values, empty_out);
}

}  // namespace weft::sched
