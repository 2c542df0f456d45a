// Measuring each group's activity over a watch.
#pragma once

#include <chrono>
#include <vector>

#include <weft/context.hpp>
#include <weft/debug/snapshot.hpp>
#include <weft/error.hpp>

#include "diag/diagnosis_rules.hpp"

namespace weft::diag {

// While one exists, stolen goroutines are counted.
class load_watch {
 public:
  load_watch();
  load_watch(const load_watch&) = delete;
  load_watch& operator=(const load_watch&) = delete;
  ~load_watch();

  // Waits for that many steps, and adds what happened in each. Fails if `ctx` ends.
  [[nodiscard]] result<void> follow(const context& ctx, int steps, std::chrono::duration<double> step);

  // Fills in all but the crowds.
  void finish(observation& into) const;

 private:
  struct reading;

  void add_step(const reading& before, const reading& after);

  const debug::scheduler_snapshot first_ = debug::snapshot();
  double length_ = 0;
  std::vector<group_activity> sums_;  // by group; each mean times length_
};

}  // namespace weft::diag
