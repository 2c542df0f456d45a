// Slow work that the monitor must not do itself, since it allocates or reads files.
#pragma once

namespace weft::preempt {

namespace chore {
inline constexpr unsigned refresh_procs = 1U << 0U;
inline constexpr unsigned trim = 1U << 1U;      // give back the memory that was not needed since the last trim
inline constexpr unsigned trim_all = 1U << 2U;  // give back all free memory
inline constexpr unsigned read_caches = 1U << 3U;
}  // namespace chore

void do_chores(unsigned chores);

}  // namespace weft::preempt
