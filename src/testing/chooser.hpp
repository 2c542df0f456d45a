// The runnable goroutines of a test, and the seeded choice of the next.
//
// A seed first picks a style. A third of them choose uniformly at each step, which finds races a few steps long. The
// rest give each goroutine a random rank, run the highest, and now and then send that one to the bottom, as PCT does;
// this finds the bugs that need one goroutine to be held up for long. Since a yield also sends a goroutine to the
// bottom, none starves for ever. Nothing depends on an address, an id or an earlier run.
#pragma once

#include <cstdint>
#include <vector>

#include "os/random.hpp"
#include "sched/goroutine.hpp"

namespace weft::testing {

class chooser {
 public:
  using rank = std::int64_t;

  // Empties it.
  void restart(std::uint64_t seed) noexcept;
  [[nodiscard]] os::random_source& random() noexcept { return random_; }

  [[nodiscard]] rank first_rank() noexcept { return random_.below(UINT32_MAX); }
  [[nodiscard]] rank lowest_rank() noexcept { return --lowest_; }
  [[nodiscard]] rank rank_after_turn(rank before) noexcept;

  void add(sched::goroutine& runnable, rank standing);
  [[nodiscard]] bool empty() const noexcept { return runnable_.empty(); }
  // It must not be empty.
  [[nodiscard]] sched::goroutine& take() noexcept;

  // Whether a timer that is due goes before the next goroutine.
  [[nodiscard]] bool prefers_timer() noexcept { return empty() || random_.below(timer_odds_) == 0; }

 private:
  struct entry {
    rank standing;
    sched::goroutine* runnable;
  };

  os::random_source random_;
  bool is_uniform_ = true;
  std::uint32_t demotion_odds_ = 1;
  std::uint32_t timer_odds_ = 1;
  rank lowest_ = 0;
  std::vector<entry> runnable_;  // a heap, unless the style is uniform
};

}  // namespace weft::testing
