// The scheduler's side of a simulation.
#include "sched/simulation.hpp"

#include <weft/goroutine.hpp>

namespace weft::sched {

void deliver_to_simulation(processor_group& group, std::span<goroutine* const> batch) noexcept {
  if (machine& m = machine::of(*detail::this_thread()); &m.group() == &group) {
    for (goroutine* const each : batch) current_simulation->on_runnable(m, *each);
    return;
  }
  const os::locked guard{group.lock};
  if (group.running_count == 0) {
    for (goroutine* const each : batch) each->set_status(g_status::dead);  // for dumps
    return;
  }
  group.prompt.push(batch);
  group.poller.interrupt();
}

// In a simulation that goroutine needs this very thread.
void back_off_for_goroutine(unsigned round) noexcept {
  return os::is_time_virtual() ? yield() : detail::real_atomics::back_off(round);
}

}  // namespace weft::sched
