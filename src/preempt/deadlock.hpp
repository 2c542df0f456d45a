// Noticing that nothing in the process can ever run again.
#pragma once

#include <cstdint>

#include "os/clock.hpp"
#include "sched/machine.hpp"

namespace weft::preempt {

class deadlock_watch {
 public:
  // For the monitor, while no P runs. Ends the process if it finds the same standstill twice in a row. Returns when
  // it wants to look again.
  [[nodiscard]] os::nanos check(sched::machine& self, os::nanos now) noexcept;

 private:
  std::uint64_t activity_ = 0;
  bool suspected_ = false;
  os::nanos pause_ = 0;
  os::nanos next_check_ = 0;
  os::nanos starved_since_ = 0;
};

}  // namespace weft::preempt
