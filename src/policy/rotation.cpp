// Chooses back ends, and judges them by their outcomes.
#include "policy/rotation.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "policy/settings_check.hpp"

namespace weft::policy {
namespace {

using detail::nanos;
using detail::saturating_add;

void check_weight(const settings_check& check, std::size_t weight) {
  check(weight <= 1'000'000, "a weight is above 1,000,000");
}

}  // namespace

rotation::rotation(const std::vector<backend>& backends, balancer_options options) : options_(std::move(options)) {
  const settings_check check{"balancer", options_.name};
  check(options_.failure_period.length().count() > 0, "failure_period is not positive");
  check(options_.ejection.length().count() > 0, "ejection is not positive; to eject none, set max_failures to 0");
  check(options_.ejection.length() <= options_.max_ejection.length(), "ejection is above max_ejection");
  check(std::ranges::any_of(backends, [](const backend& each) { return each.weight > 0; }),
        "it needs a back end with a weight above 0");
  std::set<std::string_view> names;
  for (const backend& each : backends) {
    check_weight(check, each.weight);
    check(names.insert(each.name).second, "two back ends have the same name; give one a higher weight instead");
    members_.push_back({{.name = each.name, .weight = each.weight, .effective_weight = each.weight}});
  }
}

void rotation::set_weight(std::size_t index, std::size_t weight) {
  const settings_check check{"balancer", options_.name};
  check(index < members_.size(), "set_weight was given the index of no back end");
  check_weight(check, weight);
  member& changed = members_[index];
  const auto stays = [&](const member& other) { return &other != &changed && other.weight > 0; };
  check(weight > 0 || std::ranges::any_of(members_, stays), "set_weight would make every weight 0");
  if (weight == changed.weight) return;
  changed.effective_weight = changed.weight = weight;
  restart_round();
}

// Scores are on the scale of the weights that took part. Kept after a heavy one has left, they would starve a light
// one for as many picks.
void rotation::restart_round() noexcept {
  for (member& each : members_) each.score = 0;
}

// A probe puts off the next one, so one whose outcome never comes does no harm.
rotation::member* rotation::take_probe(nanos now) noexcept {
  for (member& each : members_) {
    if (!each.ejected || each.next_probe > now || each.weight == 0) continue;
    each.next_probe = saturating_add(now, each.ejection);
    return &each;
  }
  return nullptr;
}

rotation::member* rotation::take_turn(bool among_ejected, const std::vector<bool>& excluded) noexcept {
  member* best = nullptr;
  std::int64_t total = 0;
  for (std::size_t index = 0; index < members_.size(); ++index) {
    member& each = members_[index];
    if (each.ejected != among_ejected || each.weight == 0 || (!excluded.empty() && excluded[index])) continue;
    const auto rise = static_cast<std::int64_t>(among_ejected ? each.weight : each.effective_weight);
    each.score += rise;
    total += rise;
    if (best == nullptr || each.score > best->score) best = &each;
    if (among_ejected) continue;
    each.effective_weight = std::min(each.effective_weight + std::max<std::size_t>(each.weight / 100, 1), each.weight);
  }
  if (best != nullptr) best->score -= total;
  return best;
}

std::optional<detail::backend_pick> rotation::pick(nanos now, const std::vector<bool>& excluded) noexcept {
  // Work that has failed once is not risked on a probe.
  member* chosen = excluded.empty() ? take_probe(now) : nullptr;
  const bool is_probe = chosen != nullptr;
  if (chosen == nullptr) chosen = take_turn(false, excluded);
  if (chosen == nullptr) chosen = take_turn(true, excluded);
  if (chosen == nullptr) return std::nullopt;
  ++chosen->attempts;
  return detail::backend_pick{static_cast<std::size_t>(chosen - members_.data()), chosen->epoch, is_probe,
                              chosen->ejected};
}

void rotation::succeeded(const detail::backend_pick& picked) noexcept {
  member& judged = members_[picked.index];
  if (!judged.ejected || picked.epoch != judged.epoch) return;
  judged.ejected = false;
  judged.score = 0;
  ++judged.epoch;
}

void rotation::failed(const detail::backend_pick& picked, nanos now) noexcept {
  member& judged = members_[picked.index];
  ++judged.failures;
  if (options_.max_failures == 0 || picked.epoch != judged.epoch) return;
  if (judged.ejected) {
    if (!picked.is_probe) return;
    judged.ejection =
        std::min(saturating_add(judged.ejection, judged.ejection), options_.max_ejection.length().count());
  } else {
    judged.effective_weight -= std::min(judged.weight / options_.max_failures, judged.effective_weight);
    if (judged.recent_failures == 0 || now >= judged.failures_expire) {
      judged.recent_failures = 0;
      judged.failures_expire = saturating_add(now, options_.failure_period.length().count());
    }
    if (++judged.recent_failures < options_.max_failures) return;
    judged.recent_failures = 0;
    judged.ejected = true;
    judged.ejection = options_.ejection.length().count();
    ++judged.ejections;
    ++judged.epoch;
    restart_round();
  }
  judged.next_probe = saturating_add(now, judged.ejection);
}

std::vector<backend_stats> rotation::stats() const { return {members_.begin(), members_.end()}; }

}  // namespace weft::policy
