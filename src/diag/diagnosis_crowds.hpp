// Following the places where goroutines gather, from one census to the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include <weft/clock.hpp>

#include "diag/diagnosis_rules.hpp"

namespace weft::diag {

// A watch makes these three calls in order. Each waits as debug::goroutines() does.
class crowd_watch {
 public:
  void begin();
  void note_who_is_where();
  // Fills in the crowds, and the time between the censuses.
  void finish(observation& into);

 private:
  using place_key = std::size_t;  // a hash of the group, the state and the stack

  struct baseline {
    time_point taken;
    std::unordered_map<place_key, std::size_t> counts;
  };

  std::vector<baseline> baselines_;  // oldest first; the older, the further apart
  time_point noted_at_;
  std::unordered_map<place_key, std::vector<std::uint64_t>> noted_;  // ids, in order
};

}  // namespace weft::diag
