// Which class a P serves next. It is a pure function of who waits and of the times that it is given.
//
// The highest class that waits goes first. A class that has been passed over gets a turn of a millisecond now and
// then, as often as its share allows. A goroutine may overrun the turn, by a slice at most; the next then comes later.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include <weft/priority.hpp>

#include "os/clock.hpp"

namespace weft::sched {

inline constexpr std::array all_priorities{priority::urgent, priority::normal, priority::batch};

template <class T>
struct by_priority {
  [[nodiscard]] constexpr T& operator[](priority level) noexcept { return values[std::to_underlying(level)]; }
  [[nodiscard]] constexpr const T& operator[](priority level) const noexcept {
    return values[std::to_underlying(level)];
  }

  std::array<T, all_priorities.size()> values{};
};

class priority_turns {
 public:
  static constexpr os::nanos turn_length = os::millisecond;
  // A turn whose end is seen later than this has spent the time blocked or idle.
  static constexpr os::nanos longest_turn = 20 * os::millisecond;

  // Normal if nobody waits.
  [[nodiscard]] constexpr priority choose(const by_priority<bool>& waits, os::nanos now,
                                          const priority_shares& shares) noexcept {
    if (holder_) {
      const os::nanos used = now - began_;
      if (waits[*holder_] && used < turn_length) return *holder_;
      due_[*holder_] = now + rest_after(std::min(used, longest_turn), *holder_, shares);
      holder_.reset();
    }
    std::optional<priority> highest;
    for (const priority level : all_priorities) {
      os::nanos& due = due_[level];
      if (!waits[level]) {
        if (due <= now) due = 0;
      } else if (!highest) {
        highest = level;
        due = 0;
      } else if (due == 0) {
        due = now + rest_after(turn_length, level, shares);
      } else if (due <= now) {
        holder_ = level;
        began_ = now;
      }
    }
    return holder_.value_or(highest.value_or(priority::normal));
  }

 private:
  [[nodiscard]] static constexpr os::nanos rest_after(os::nanos used, priority level,
                                                      const priority_shares& shares) noexcept {
    const double share = level == priority::batch ? shares.batch : shares.normal;
    return static_cast<os::nanos>(static_cast<double>(used) * (1 - share) / share);
  }

  by_priority<os::nanos> due_;  // of a class's next turn; 0 while it is not being passed over
  std::optional<priority> holder_;
  os::nanos began_ = 0;
};

}  // namespace weft::sched
