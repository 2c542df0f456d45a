// When the monitor starts a solo: once a round finds one thread making many calls and no other P making any.
#pragma once

#include "preempt/retake.hpp"

namespace weft::preempt {

class solo_watch {
 public:
  void round(os::nanos now, const retaker::outcome& found) noexcept;

 private:
  bool has_begun_ = false;  // and has not been seen to end
  os::nanos began_at_ = 0;
  os::nanos pause_ = 0;  // between the last start and the next
};

// Makes `soloist` the one thread that needs no atomic instruction to take a lock, unless another is taking one.
void begin_solo(sched::machine& soloist) noexcept;

}  // namespace weft::preempt
