// Sleep is wall time less CPU time, when the kernel has counted a voluntary switch.
#include "diag/sleep_meter.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace weft::diag {
namespace {

struct checkpoint {
  os::nanos time;
  thread_usage usage;
};

// Initial-exec, since another model may allocate on first use.
[[gnu::tls_model("initial-exec")]] constinit thread_local checkpoint last{};

std::uint32_t own_sleeps() noexcept {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return static_cast<std::uint32_t>(usage.ru_nvcsw);
}

os::nanos off_cpu(clockid_t clock, thread_usage start, os::nanos length) noexcept {
  return std::clamp<os::nanos>(length - (os::read_clock(clock) - start.cpu), 0, length);
}

bool is_measurable(thread_usage start, os::nanos length) noexcept {
  return start.cpu != 0 && length >= sleep_resolution;
}

}  // namespace

thread_usage usage_at(os::nanos now) noexcept {
  if (now - last.time >= sleep_resolution) last = {now, {os::read_clock(CLOCK_THREAD_CPUTIME_ID), own_sleeps()}};
  return {last.usage.cpu + (now - last.time), last.usage.sleeps};
}

os::nanos own_sleep(thread_usage start, os::nanos length) noexcept {
  if (!is_measurable(start, length) || own_sleeps() == start.sleeps) return 0;
  return off_cpu(CLOCK_THREAD_CPUTIME_ID, start, length);
}

os::nanos sleep_of(const sched::machine& sleeper, thread_usage start, os::nanos length) noexcept {
  return is_measurable(start, length) ? off_cpu(sleeper.cpu_clock, start, length) : 0;
}

}  // namespace weft::diag
