// A solo costs two heavy fences and saves some 4 ns a lock, and the thread that ends it waits for one of those. So
// solos that end early are tried less and less often, and none is while some goroutines must not be delayed.
#include "preempt/solo_watch.hpp"

#include <algorithm>
#include <utility>

namespace weft::preempt {
namespace {

// From skynet and actors.
constexpr std::uint32_t fewest_calls = 500;
constexpr os::nanos worthwhile = 4 * os::millisecond;
// A thread that calls now and then would otherwise wait for a fence in each of its calls.
constexpr os::nanos worth_a_delay = 100 * os::millisecond;
constexpr os::nanos longest_interval = os::second;

bool is_delay_costly(const sched::processor_group* group) noexcept {
  return group->has_priorities() || (group->kind == sched::group_kind::exclusive && !group->is_closed());
}

bool is_any_in_window(const sched::machine& except) noexcept {
  // Acquire: pairs with the store that closes a window, and sees the flag that was set in it.
  for (const sched::machine* m = sched::newest_machine(); m != nullptr; m = m->older_record) {
    if (m != &except && m->in_window.load(std::memory_order_acquire)) return true;
  }
  return false;
}

}  // namespace

void begin_solo(sched::machine& soloist) noexcept {
  detail::solo.begin(soloist, [&] { return is_any_in_window(soloist); });
}

void solo_watch::round(os::nanos now, const retaker::outcome& found) noexcept {
  if (detail::solo.is_on()) return;
  if (std::exchange(has_begun_, false)) {
    const os::nanos enough = found.others_calls >= fewest_calls ? worthwhile : worth_a_delay;
    pause_ = now - began_at_ > enough ? 0 : std::clamp(2 * pause_, worthwhile, longest_interval);
  }
  if (found.others_calls != 0 || found.its_calls < fewest_calls || now - began_at_ < pause_) return;
  if (!detail::real_atomics::has_heavy_fence() || std::ranges::any_of(sched::groups(), is_delay_costly)) return;
  begin_solo(*found.busiest);
  has_begun_ = true;
  began_at_ = now;
}

}  // namespace weft::preempt
