// Tells ThreadSanitizer that what came before a send comes before the receipt. It cannot know which sockets are
// connected to each other, so all share one edge.
#pragma once

#include <weft/detail/race.hpp>

namespace weft::net {

inline constinit char traffic = 0;

inline void before_sending() noexcept { detail::race::release(&traffic); }
inline void after_receiving() noexcept { detail::race::acquire(&traffic); }

}  // namespace weft::net
