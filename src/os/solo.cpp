// The end of a solo.
#include <weft/detail/solo.hpp>

namespace weft::detail {

constinit solo_rule solo;

void solo_rule::end(thread_state& self, std::uint64_t seen) noexcept {
  const std::uint64_t first = seen - phase_of(seen);
  // Relaxed: term_ orders it. If it is a later solo's, no exchange below succeeds.
  const thread_state& soloist = *soloist_.load(std::memory_order_relaxed);
  if (phase_of(seen) == running && !term_.compare_exchange_strong(seen, first + ending)) return;
  if (phase_of(seen) != offered) {
    seen = first + ending;
    if (&soloist != &self) static_cast<void>(fence_with(self, soloist));
    // Acquire: pairs with the stores that close and open its windows.
    for (unsigned round = 0; soloist.in_window.load(std::memory_order_acquire); ++round) real_atomics::back_off(round);
  }
  term_.compare_exchange_strong(seen, first + phases);
}

}  // namespace weft::detail
