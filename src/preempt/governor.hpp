// The monitor's watch on one group's width: it samples the Ps for the width_policy, and carries out its decisions.
#pragma once

#include "preempt/width_policy.hpp"
#include "sched/group.hpp"

namespace weft::preempt {

class governor {
 public:
  explicit governor(sched::processor_group& group) noexcept : group_(group) {}

  // Returns when it wants the next round at the latest.
  [[nodiscard]] os::nanos round(os::nanos now) noexcept;

  // Lifts the limit, before the monitor sleeps.
  void rest() noexcept;

 private:
  [[nodiscard]] work_sample sample(os::nanos now) noexcept;
  void narrow_to(std::uint32_t width) noexcept;
  void choose_resting(std::uint32_t width) noexcept;

  sched::processor_group& group_;
  width_policy policy_;
  os::nanos sampled_at_ = 0;
};

}  // namespace weft::preempt
