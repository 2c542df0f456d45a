// cpu.stat has the same counts in both versions, but gives the time in microseconds in one and nanoseconds in the
// other.
#include "os/throttling.hpp"

#include <limits>

#include "os/system_files.hpp"

namespace weft::os {

std::optional<throttling> read_throttling(const cgroup_place& place) {
  std::optional<throttling> found;
  double tightest = std::numeric_limits<double>::infinity();
  for (const std::filesystem::path& level : place.levels) {
    const double quota = cpu_quota(cgroup_place{place.unified, {level}}).value_or(std::numeric_limits<double>::max());
    if (quota > tightest) continue;
    const std::string text = read_text(level / "cpu.stat");
    const std::optional<std::uint64_t> periods = number_after(text, "nr_periods");
    if (!periods) continue;
    tightest = quota;
    const std::uint64_t time = place.unified ? number_after(text, "throttled_usec").value_or(0) * microsecond
                                             : number_after(text, "throttled_time").value_or(0);
    found = {*periods, number_after(text, "nr_throttled").value_or(0), static_cast<nanos>(time)};
  }
  return found;
}

}  // namespace weft::os
