// The order in which a thief looks at other Ps: those that share its cache, then its node, then the rest.
#pragma once

#include <concepts>
#include <cstdint>

#include "os/topology.hpp"

namespace weft::sched {

// Calls `visit` once with each index below `count` but `own`, until it returns true. Equally near ones come in turn
// after `start`, so that thieves spread out. A P that moves meanwhile may be visited twice, or not at all.
template <std::invocable<std::uint32_t> PlaceOf, std::predicate<std::uint32_t> Visit>
[[nodiscard]] bool visit_nearest_first(std::uint32_t count, std::uint32_t own, std::uint32_t start, PlaceOf place_of,
                                       Visit visit) {
  const os::cpu_place here = place_of(own);
  std::uint32_t unvisited = count - 1;
  for (const os::distance ring : {os::distance::same_cache, os::distance::same_node, os::distance::far}) {
    for (std::uint32_t left = count, index = start; left != 0 && unvisited != 0; --left) {
      if (++index == count) index = 0;
      if (index == own || os::distance_between(here, place_of(index)) != ring) continue;
      if (visit(index)) return true;
      --unvisited;
    }
  }
  return false;
}

}  // namespace weft::sched
