// While one thread is the only one that takes locks, as with one processor or in a program's serial stretches, it
// sets their flags with plain stores. The monitor starts such a solo, and any other thread that wants a lock ends it.
//
// Invariants: a flag is only set inside its setter's window, which never waits. While a solo is `running` or `ending`
// no other thread sets one. A solo's terms are numbers that never come back, so a stale exchange of term_ fails.
#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>

#include <weft/detail/thread_state.hpp>

namespace weft::detail {

class alignas(64) solo_rule {
 public:
  // As flag.exchange(true), for a flag that is cleared with a release.
  [[nodiscard]] WEFT_INLINE bool test_and_set(thread_state& self, std::atomic<bool>& flag) noexcept {
    for (;;) {
      // Release: whoever reads this may have missed the end of the window before.
      self.in_window.store(true, std::memory_order_release);
      // Pairs with the heavy fences in begin() and end(): either they see the window, or this sees their term.
      real_atomics::light_fence();
      // Acquire: pairs with the exchanges that begin and end a solo, and sees the flags that were set before.
      const std::uint64_t term = term_.load(std::memory_order_acquire);
      const std::uint64_t own_term = self.solo_term.load(std::memory_order_relaxed);  // relaxed: term_ orders it
      const bool is_own = term == own_term;
      if (is_own || phase_of(term) == none || term + (running - offered) == own_term) [[likely]] {
        const bool was_set = is_own ? flag.load(std::memory_order_acquire) : flag.exchange(true);
        if (is_own && !was_set) flag.store(true, std::memory_order_relaxed);
        self.in_window.store(false, std::memory_order_release);  // publishes the flag to begin() and end()
        return was_set;
      }
      self.in_window.store(false, std::memory_order_release);
      end(self, term);
    }
  }

  // Whether a thread other than `self` may have set a flag without that showing yet.
  [[nodiscard]] WEFT_INLINE bool hides_from(const thread_state& self) const noexcept {
    const std::uint64_t term = term_.load();
    return phase_of(term) != none && term != self.solo_term.load(std::memory_order_relaxed);
  }

  // These two are for one thread, the monitor, and only where there is a heavy fence. Relaxed: a hint.
  [[nodiscard]] bool is_on() const noexcept { return phase_of(term_.load(std::memory_order_relaxed)) != none; }

  // Starts a solo, when none is on. It gives up if a thread is in its window, or objects meanwhile.
  template <std::predicate AnyInWindow>
  void begin(thread_state& soloist, AnyInWindow any_in_window) noexcept {
    const std::uint64_t first = term_.load();
    std::uint64_t offer = first + offered;
    soloist_.store(&soloist, std::memory_order_relaxed);
    soloist.solo_term.store(first + running, std::memory_order_relaxed);
    term_.store(offer);
    real_atomics::heavy_fence();
    term_.compare_exchange_strong(offer, any_in_window() ? first + phases : first + running);
  }

 private:
  enum : std::uint8_t { none, offered, running, ending, phases };

  [[nodiscard]] static constexpr std::uint64_t phase_of(std::uint64_t term) noexcept { return term % phases; }

  // Brings the solo whose term the caller has seen nearer to its end.
  void end(thread_state& self, std::uint64_t seen) noexcept;

  std::atomic<std::uint64_t> term_{0};
  std::atomic<thread_state*> soloist_{nullptr};
};

extern constinit solo_rule solo;

}  // namespace weft::detail
