// The monitor: the one thread that watches the others. It holds no P.
#pragma once

#include "sched/machine.hpp"

namespace weft::preempt {

[[noreturn]] void run_monitor(sched::machine& self) noexcept;

}  // namespace weft::preempt
