// The scheduler's totals: the sums of what each thread has counted.
#include <weft/debug.hpp>

#include "preempt/supply.hpp"
#include "sched/machine.hpp"

namespace weft::debug {

scheduler_stats stats() noexcept {
  using sched::machine;
  const detail::race::hidden hidden;
  return {.goroutines_started = sched::total(&machine::started),
          .switches = sched::total(&machine::switches),
          .steals = sched::total(&machine::steals),
          .handoffs = sched::total(&machine::handoffs),
          .preemptions = sched::total(&machine::preemptions),
          .threads_created = preempt::threads_created(),
          .threads = preempt::thread_count()};
}

}  // namespace weft::debug
