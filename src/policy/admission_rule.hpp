// What admission decides. All here is a pure function of the counts and the times that it is given.
//
// An overload has two kinds of hysteresis: it begins at the limit but holds down to a lower mark, and it ends only
// after a stretch of calm. Within one, work is still let in whenever the backlog is under the mark. Refusing until the
// overload is over would leave the processors idle for most of it.
#pragma once

#include <algorithm>
#include <cstdint>

#include <weft/clock.hpp>
#include <weft/priority.hpp>

namespace weft::policy {

using detail::nanos;

enum class verdict : std::uint8_t { admit, sample, overflow, reject, shed, full, too_late };

struct admission_rule {
  priority level;
  std::size_t limit;
  std::size_t mark;  // from 1 to `limit`
  std::size_t bound;
  nanos max_wait;
  nanos calm;
  int one_in;
  double deadline_share;
};

struct overload {
  bool active = false;
  nanos pressed_at = 0;  // when work last arrived and could not be let in as usual
  int passed_over = 0;   // since the last sample
};

struct arrival {
  nanos now = 0;
  std::size_t backlog = 0;
  nanos expected_wait = 0;
  nanos deadline = detail::never;
  bool overflow_has_room = false;
};

struct ruling {
  verdict outcome;
  overload next;
  bool begins_overload;
};

[[nodiscard]] constexpr bool is_overloaded(const admission_rule& rule, const overload& state, std::size_t backlog,
                                           nanos now) noexcept {
  return state.active && (backlog >= rule.mark || now - state.pressed_at < rule.calm);
}

[[nodiscard]] constexpr ruling decide(const admission_rule& rule, overload state, const arrival& work) noexcept {
  if (!is_overloaded(rule, state, work.backlog, work.now)) state = {};
  const bool pressed =
      state.active ? work.backlog >= rule.mark || work.expected_wait > rule.max_wait : work.backlog >= rule.limit;
  const bool begins = pressed && !state.active;
  if (pressed) {
    state.active = true;
    state.pressed_at = work.now;
  }
  const auto outcome = [&] {
    if (pressed && rule.level == priority::urgent) return verdict::reject;
    if (work.backlog >= rule.bound) return verdict::full;
    // Work that starts just before its deadline ends just after it, and has only kept other work waiting.
    if (work.deadline != detail::never && work.expected_wait > 0 &&
        static_cast<double>(work.expected_wait) > rule.deadline_share * static_cast<double>(work.deadline - work.now)) {
      return verdict::too_late;
    }
    if (!pressed) return verdict::admit;
    if (rule.level == priority::batch) return work.overflow_has_room ? verdict::overflow : verdict::admit;
    state.passed_over = (state.passed_over + 1) % rule.one_in;
    return state.passed_over == 0 ? verdict::sample : verdict::shed;
  }();
  return {outcome, state, begins};
}

// How fast a queue moves: the mean time from one start to the next, of work that was already waiting at the first.
// It remembers about 128 starts or 100 ms of queueing, whichever is less, and begins with the hope of no wait at all.
class queue_pace {
 public:
  constexpr void note_start(nanos admitted_at, nanos now) noexcept {
    if (admitted_at < last_start_ && now >= last_start_) {
      const auto gap = static_cast<double>(now - last_start_);
      const double kept = std::min(1 - 1 / remembered_starts, remembered_time / (remembered_time + gap));
      time_ = time_ * kept + gap;
      starts_ = starts_ * kept + 1;
    }
    last_start_ = std::max(last_start_, now);
  }

  [[nodiscard]] constexpr nanos wait_behind(std::size_t waiting) const noexcept {
    return static_cast<nanos>(std::min(static_cast<double>(waiting) * time_ / starts_, longest_wait));
  }

 private:
  static constexpr double remembered_starts = 128;
  static constexpr double remembered_time = 100e6;
  static constexpr double longest_wait = 1e18;

  double time_ = 0;
  double starts_ = remembered_starts;
  nanos last_start_ = 0;
};

}  // namespace weft::policy
