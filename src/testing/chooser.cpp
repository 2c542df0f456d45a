// The styles of schedule.
#include "testing/chooser.hpp"

#include <algorithm>

namespace weft::testing {
namespace {

// Seeds come in a row, and the generator's streams for neighbouring states are alike.
std::uint64_t scrambled(std::uint64_t seed) noexcept {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
  for (int round = 0; round != 3; ++round) {
    seed = (seed + 1) * golden_ratio;
    seed ^= seed >> 32U;
  }
  return seed;
}

}  // namespace

void chooser::restart(std::uint64_t seed) noexcept {
  random_.seed(scrambled(seed));
  is_uniform_ = random_.below(3) == 0;
  // A test's length is not known, so the seeds cover several: from one demotion in 4 steps to one in 512.
  demotion_odds_ = 4U << random_.below(8);
  timer_odds_ = 1U << (2 * random_.below(3));
  lowest_ = 0;
  runnable_.clear();
}

chooser::rank chooser::rank_after_turn(rank before) noexcept {
  return random_.below(demotion_odds_) == 0 ? lowest_rank() : before;
}

void chooser::add(sched::goroutine& runnable, rank standing) {
  runnable_.push_back({standing, &runnable});
  if (!is_uniform_) std::ranges::push_heap(runnable_, {}, &entry::standing);
}

sched::goroutine& chooser::take() noexcept {
  if (is_uniform_) {
    std::swap(runnable_[random_.below(static_cast<std::uint32_t>(runnable_.size()))], runnable_.back());
  } else {
    std::ranges::pop_heap(runnable_, {}, &entry::standing);
  }
  sched::goroutine& chosen = *runnable_.back().runnable;
  runnable_.pop_back();
  return chosen;
}

}  // namespace weft::testing
