// How many Ps should run goroutines that do little but talk to each other. A pure function of the samples it is given.
//
// When goroutines share a lock or a channel and do almost nothing between calls, each further core costs more in cache
// misses than it adds. No model predicts that well, so the policy tries another width now and then, and keeps whichever
// completes more calls. It lifts the limit as soon as any P does real work between calls.
#pragma once

#include <cstdint>

#include "os/clock.hpp"

namespace weft::preempt {

// What a group's Ps did in about a millisecond.
struct work_sample {
  os::nanos length = 0;
  std::uint64_t calls = 0;
  os::nanos friction = 0;  // an estimate of the time lost to sharing: steals, wake-ups, locks that changed core
  std::uint32_t procs = 0;
  std::uint32_t active = 0;  // Ps that had a thread for a good part of the time
  bool fine_grained = false;
};

class width_policy {
 public:
  static constexpr std::uint32_t unlimited = UINT32_MAX;

  // Returns the width until the next sample.
  [[nodiscard]] std::uint32_t step(const work_sample& sample) noexcept;

  // Whether it wants samples without delay.
  [[nodiscard]] bool is_engaged() const noexcept { return width_ != unlimited || phase_ != phase::steady; }

 private:
  enum class lead : std::uint8_t { none, narrower, wider };
  enum class phase : std::uint8_t { steady, trial };

  struct window {
    os::nanos length = 0;
    os::nanos friction = 0;
    std::uint32_t active = 0;
    double rate = 0;  // of calls
  };

  [[nodiscard]] std::uint32_t rival_width(const work_sample& last) noexcept;
  void judge(double rate) noexcept;

  phase phase_ = phase::steady;
  lead lead_ = lead::none;  // the way in which the last trial won, if one can go further
  std::uint32_t width_ = unlimited;
  std::uint32_t incumbent_ = unlimited;  // during a trial
  double incumbent_rate_ = 0;
  bool is_settled_ = false;
  window window_;
  std::uint32_t trials_ = 0;
  os::nanos pause_ = 0;  // between the last two trials
  os::nanos until_trial_ = 0;
};

}  // namespace weft::preempt
