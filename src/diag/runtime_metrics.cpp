// The runtime's metrics. Each is worked out when it is gathered, from counts that the scheduler keeps anyway.
#include <algorithm>
#include <array>

#include <weft/exclusive.hpp>

#include "diag/latency.hpp"
#include "diag/load.hpp"
#include "fiber/stack.hpp"
#include "metrics/runtime.hpp"
#include "sched/census.hpp"

namespace weft::diag {
namespace {

using debug::scheduler_snapshot;
using debug::thread_state;
using metrics::report;

double value(std::integral auto count) noexcept { return static_cast<double>(count); }
double value(std::chrono::nanoseconds length) noexcept { return std::chrono::duration<double>{length}.count(); }

struct head_count {
  std::size_t running = 0;
  std::size_t runnable = 0;
  std::size_t waiting = 0;
  std::array<std::size_t, 256> by_reason{};
  std::vector<const fiber::stack*> stacks;
};

// One that has not started, or that waits for a descriptor before it does, has no stack. Relaxed: the counts
// need be of no one instant.
head_count count_goroutines() {
  const detail::race::hidden hidden;
  head_count seen;
  sched::for_each_record([&](sched::goroutine& each) {
    switch (status_of(each)) {
      case sched::g_status::running: ++seen.running; break;
      case sched::g_status::runnable: ++seen.runnable; break;
      case sched::g_status::waiting:
        ++seen.waiting;
        ++seen.by_reason[std::to_underlying(each.reason.load(std::memory_order_relaxed))];
        break;
      default: return;
    }
    if (each.kind != sched::g_kind::unstarted) seen.stacks.push_back(each.stack);
  });
  return seen;
}

void report_goroutines(report& out, const scheduler_snapshot& now, const head_count& seen) {
  // Only their threads know that these are not running.
  const std::size_t blocked = std::min(now.threads_in(thread_state::syscall), seen.running);
  const std::size_t suspended = std::min(now.threads_in(thread_state::suspended), seen.running - blocked);
  for (const auto& [state, count] : {std::pair{"running", seen.running - blocked - suspended},
                                     {"runnable", seen.runnable + suspended},
                                     {"syscall", blocked},
                                     {"waiting", seen.waiting}}) {
    out.gauge("weft_goroutines", "Goroutines, by state.", {{"state", state}}, value(count));
  }
  for (std::size_t reason = 0; reason <= std::to_underlying(detail::wait_reason::io); ++reason) {
    out.gauge("weft_waiting_goroutines", "Parked goroutines, by what they wait for.",
              {{"reason", std::string{sched::text_of(static_cast<detail::wait_reason>(reason))}}},
              value(seen.by_reason[reason]));
  }
  out.counter("weft_goroutines_started_total", "Goroutines started.", {}, value(now.totals.goroutines_started));
}

void report_stacks(report& out, const std::vector<const fiber::stack*>& stacks) {
  constexpr std::size_t most_measured = 256;  // each takes a system call
  const std::size_t measured = std::min(stacks.size(), most_measured);
  double resident = 0;
  for (std::size_t index = 0; index != measured; ++index) {
    resident += value(fiber::resident_bytes(stacks[index * stacks.size() / measured]));
  }
  out.gauge("weft_stacks", "Goroutines that hold a stack.", {}, value(stacks.size()));
  out.gauge("weft_stack_resident_bytes", "Memory in the stacks of live goroutines, estimated from up to 256 of them.",
            {}, measured != 0 ? resident * value(stacks.size()) / value(measured) : 0);
  out.gauge("weft_stack_reserved_bytes", "Address space of all stacks, pooled ones and guards included.", {},
            value(fiber::reserved_stack_bytes()));
}

void report_threads(report& out, const scheduler_snapshot& now) {
  const auto by_state = [&](std::string_view state, std::size_t count) {
    out.gauge("weft_threads", "The runtime's threads, by state.", {{"state", std::string{state}}}, value(count));
  };
  using enum thread_state;
  for (const thread_state state : {running, spinning, syscall, suspended, polling, parked}) {
    by_state(to_string(state), now.threads_in(state));
  }
  by_state("helper", now.totals.threads - std::min<std::size_t>(now.threads.size(), now.totals.threads));
  out.counter("weft_threads_created_total", "Threads that the runtime has made.", {},
              value(now.totals.threads_created));
}

// The registry adds up the samples of a group's processors.
void report_groups(report& out, const scheduler_snapshot& now) {
  const auto queue = [&](const std::string& group, const char* level, const char* which, std::size_t length) {
    out.gauge("weft_run_queue_length", "Runnable goroutines in a group's shared queues, and in its processors' own.",
              {{"group", group}, {"priority", level}, {"queue", which}}, value(length));
  };
  for (const debug::group_load& group : now.groups) {
    out.gauge("weft_processors", "Processors.", {{"group", group.name}}, value(group.processors));
    out.gauge("weft_idle_processors", "Processors with nothing to run.", {{"group", group.name}},
              value(group.idle_processors));
    queue(group.name, "urgent", "shared", group.queued(priority::urgent));
    queue(group.name, "normal", "shared", group.queued(priority::normal));
    queue(group.name, "batch", "shared", group.queued(priority::batch));
  }
  for (const debug::processor_load& p : now.processors) {
    const std::string& group = now.groups[p.group].name;
    queue(group, "normal", "local", p.queued);
    out.counter("weft_processor_busy_seconds_total", "Time for which processors have had a thread.", {{"group", group}},
                value(p.busy));
    out.counter("weft_processor_spinning_seconds_total", "The part of the busy time that went on looking for work.",
                {{"group", group}}, value(p.spinning));
  }
}

void report_scheduling(report& out, const debug::scheduler_stats& totals) {
  out.counter("weft_switches_total", "Times that a goroutine was started or resumed.", {}, value(totals.switches));
  out.counter("weft_steals_total", "Times that a processor took work from another.", {}, value(totals.steals));
  out.counter("weft_handoffs_total", "Times that a processor was taken from a blocked thread.", {},
              value(totals.handoffs));
  out.counter("weft_preemptions_total", "Times that a goroutine was made to give way.", {}, value(totals.preemptions));
  out.counter("weft_periodic_misses_total", "Periods that periodic tasks have missed.", {},
              value(detail::periodic_misses()));
  out.histogram("weft_scheduling_latency_seconds",
                "Time from runnable to running, for a sample of the waits since the first scrape.", {},
                scheduling_latency());
}

void report_limits(report& out, const scheduler_snapshot& now) {
  out.gauge("weft_cpus", "CPUs that the process may run on.", {}, now.cpus);
  if (now.cpu_quota) out.gauge("weft_cgroup_quota_cpus", "The tightest CPU quota.", {}, *now.cpu_quota);
  const debug::cpu_throttling seen = now.throttling.value_or(debug::cpu_throttling{});
  out.counter("weft_cgroup_periods_total", "Quota periods in which the cgroup ran.", {}, value(seen.periods));
  out.counter("weft_cgroup_throttled_periods_total", "Periods in which the cgroup used up its CPU quota.", {},
              value(seen.throttled_periods));
  out.counter("weft_cgroup_throttled_seconds_total", "Time for which the CPU quota has stopped the cgroup.", {},
              value(seen.throttled));
}

}  // namespace
}  // namespace weft::diag

void weft::metrics::detail::report_runtime(report& out) {
  const debug::scheduler_snapshot now = debug::snapshot();
  const diag::head_count seen = diag::count_goroutines();
  diag::report_goroutines(out, now, seen);
  diag::report_stacks(out, seen.stacks);
  diag::report_threads(out, now);
  diag::report_groups(out, now);
  diag::report_scheduling(out, now.totals);
  diag::report_limits(out, now);
}
