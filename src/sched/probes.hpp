// Static probes, for bpftrace, perf and SystemTap. tools/bpftrace has scripts that use them.
#pragma once

#include "sched/events.hpp"

namespace weft::sched {

// Passes the probe for that event, if it has one. Without <sys/sdt.h> there are none.
void fire_probe(machine& reporter, const event& happened) noexcept;

}  // namespace weft::sched
