// Following the machine's limits, and returning memory after a burst.
#include "preempt/chores.hpp"

#include "os/topology.hpp"
#include "sched/group.hpp"
#include "sched/lifetime.hpp"
#include "sched/procs.hpp"

namespace weft::preempt {
namespace {

void trim(sched::processor_group& group) noexcept {
  // Running Ps empty their own caches when they see this.
  group.trims.fetch_add(1, std::memory_order_relaxed);
  for (sched::processor* const p : group.processors()) {
    p->unstarted.shrink(*detail::this_thread());
    const os::locked guard{group.lock};
    if (p->status.load(std::memory_order_relaxed) == sched::p_status::idle) p->stacks.flush();
  }
  for (sched::global_queue& queue : group.queues.values) queue.shrink();
  group.prompt.shrink();
}

void trim(bool all) {
  for (sched::processor_group* const group : sched::groups()) trim(*group);
  fiber::release_stacks(all);
  sched::release_records(all);
}

}  // namespace

void do_chores(unsigned chores) {
  if (sched::exiting.load()) return;
  if ((chores & chore::refresh_procs) != 0) sched::refresh_procs();
  if ((chores & chore::read_caches) != 0) os::read_caches();
  if ((chores & (chore::trim | chore::trim_all)) != 0) trim((chores & chore::trim_all) != 0);
}

}  // namespace weft::preempt
