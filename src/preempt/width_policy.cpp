// Trials of another width. The constants come from spawn, mpmc and mutex at two processors.
#include "preempt/width_policy.hpp"

#include <algorithm>
#include <utility>

namespace weft::preempt {
namespace {

using os::millisecond;
using os::nanos;

// A rate is the best of the samples over this long, since stalls only lower one. Each change of width or of work has
// one sample before that, in which caches fill and locks find their bias.
constexpr nanos window_length = 1500 * os::microsecond;
// Trials are spaced so that they lose about 2% of the time, within these bounds.
constexpr double trial_spacing = 50;
constexpr nanos shortest_between_trials = 4 * millisecond;
constexpr nanos longest_between_trials = 128 * millisecond;
// Fewer Ps must win by this much; and are tried only if sharing seems to cost at least as much.
constexpr double margin = 0.04;
// A rate that has fallen to this part of what it was belongs to other work, or to a trial that is lost.
constexpr double slump = 0.5;

}  // namespace

std::uint32_t width_policy::step(const work_sample& sample) noexcept {
  until_trial_ -= sample.length;
  if (!sample.fine_grained) {
    // What was learnt about a narrow width has not been disproved, so that may be tried again at once.
    if (phase_ == phase::steady && width_ != unlimited) until_trial_ = 0;
    if (phase_ != phase::steady)
      until_trial_ = pause_ = std::clamp(2 * pause_, shortest_between_trials, longest_between_trials);
    phase_ = phase::steady;
    lead_ = lead::none;
    window_ = {};
    is_settled_ = false;
    return width_ = unlimited;
  }
  if (!std::exchange(is_settled_, true)) return width_;
  window_.length += sample.length;
  window_.rate = std::max(window_.rate, static_cast<double>(sample.calls) / static_cast<double>(sample.length));
  window_.friction += sample.friction;
  window_.active = std::max(window_.active, sample.active);
  const bool is_hopeless = phase_ == phase::trial && width_ > incumbent_ && window_.rate < slump * incumbent_rate_;
  if (window_.length < window_length && !is_hopeless) return width_;

  const window whole = std::exchange(window_, {});
  const double rate = whole.rate;
  if (phase_ == phase::trial) {
    judge(rate);
    return width_;
  }
  const bool rubs =
      whole.active > 1 && static_cast<double>(whole.friction) > margin * static_cast<double>(whole.length);
  if (width_ == unlimited ? until_trial_ <= 0 && rubs : until_trial_ <= 0 || rate < slump * incumbent_rate_) {
    incumbent_ = width_;
    incumbent_rate_ = rate;
    width_ = rival_width({.procs = sample.procs, .active = whole.active});
    phase_ = phase::trial;
    is_settled_ = false;
  }
  return width_;
}

// With no lead it takes turns between the far end and a near neighbour, since the rate may be flat over a wide range.
std::uint32_t width_policy::rival_width(const work_sample& last) noexcept {
  const std::uint32_t turn = lead_ == lead::none ? trials_++ : 0;
  if (width_ == unlimited) return turn % 2 == 0 ? 1 : last.active / 2;
  if (turn % 2 != 0) return unlimited;
  if (lead_ != lead::wider && turn % 4 == 0 && width_ > 1) return width_ / 2;
  return 2 * width_ < last.procs ? 2 * width_ : unlimited;
}

void width_policy::judge(double rate) noexcept {
  const bool wins =
      width_ < incumbent_ ? rate > (1 + margin) * incumbent_rate_ : (1 + margin) * rate >= incumbent_rate_;
  const double loss = 1 - std::min(rate, incumbent_rate_) / std::max({rate, incumbent_rate_, 1e-9});
  const auto affordable = static_cast<nanos>(trial_spacing * loss * 2 * window_length);
  until_trial_ = pause_ =
      std::clamp(std::max(affordable, wins ? 0 : 2 * pause_), shortest_between_trials, longest_between_trials);
  lead_ = lead::none;
  if (wins) {
    incumbent_rate_ = rate;
    if (width_ != 1 && width_ != unlimited) {
      lead_ = width_ < incumbent_ ? lead::narrower : lead::wider;
      until_trial_ = 0;
    }
  } else {
    width_ = incumbent_;
    is_settled_ = false;
  }
  phase_ = phase::steady;
}

}  // namespace weft::preempt
