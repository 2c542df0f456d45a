// The three censuses of a watch.
#include "diag/diagnosis_crowds.hpp"

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>

#include "diag/roll_call.hpp"

namespace weft::diag {
namespace {

using debug::goroutine_info;

constexpr std::size_t most_baselines = 32;

std::size_t key_of(const goroutine_info& one) noexcept {
  constexpr std::size_t multiplier = 0x100000001b3;
  const std::hash<std::string_view> hash;
  std::size_t key = (hash(one.group) * multiplier) ^ hash(one.state);
  for (const debug::frame& each : one.stack->frames) key = (key ^ each.address) * multiplier;
  return key;
}

// Calls `visit` with each of the program's goroutines and the key of its place, in the order of their ids.
template <std::invocable<std::size_t, const goroutine_info&> Visit>
void take_census(Visit visit) {
  std::size_t done = 0;
  for (const goroutine_info& each : debug::goroutines()) {
    if (each.group != debug::server_group) visit(key_of(each), each);
    share_processor(++done);
  }
}

}  // namespace

void crowd_watch::begin() {
  if (baselines_.size() == most_baselines) {
    for (std::size_t kept = 1; kept != most_baselines / 2; ++kept) baselines_[kept] = std::move(baselines_[2 * kept]);
    baselines_.resize(most_baselines / 2);
  }
  baseline& added = baselines_.emplace_back(baseline{now(), {}});
  take_census([&](place_key key, const goroutine_info& /*one*/) { ++added.counts[key]; });
}

void crowd_watch::note_who_is_where() {
  noted_.clear();
  noted_at_ = now();
  take_census([&](place_key key, const goroutine_info& one) { noted_[key].push_back(one.id); });
}

void crowd_watch::finish(observation& into) {
  auto before = std::exchange(noted_, {});
  const time_point taken = now();
  std::unordered_map<place_key, crowd> crowds;
  take_census([&](place_key key, const goroutine_info& one) {
    crowd& place = crowds[key];
    if (place.count++ == 0) place.first = one;
    if (std::ranges::binary_search(before[key], one.id)) place.settled_ages.push_back(seconds(one.age));
  });
  for (auto& [key, place] : crowds) {
    place.count_before = before[key].size();
    for (const baseline& each : baselines_) {
      const auto then = each.counts.find(key);
      place.earlier.push_back({seconds(taken - each.taken), then != each.counts.end() ? then->second : 0});
    }
    into.crowds.push_back(std::move(place));
  }
  std::ranges::sort(into.crowds, std::greater{}, &crowd::count);
  into.between_censuses = seconds(taken - noted_at_);
}

}  // namespace weft::diag
