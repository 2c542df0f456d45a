// Where the profiles other than the CPU's come from, and what all have in common.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/debug/profile.hpp>

namespace weft::profiling {

// As of now, with the kind's types. Equal samples are merged, empty ones dropped, and the rest sorted.
[[nodiscard]] debug::profile make_profile(debug::profile_kind kind, std::vector<debug::profile::sample> samples);

// The index of the value that a profile of this kind is about.
[[nodiscard]] std::size_t main_value(debug::profile_kind kind) noexcept;

// For block and mutex.
[[nodiscard]] debug::profile contention_profile(debug::profile_kind kind);

// For how many waits one of `length` stands in the block profile: 1 on average, if `draw` is uniform in [0, rate). In
// whole numbers, since an observer must leave the goroutine's floating-point flags alone.
[[nodiscard]] constexpr std::int64_t waits_represented(std::int64_t length, std::int64_t rate,
                                                       std::int64_t draw) noexcept {
  if (length >= rate) return 1;
  return draw < length ? (rate + draw) / length : 0;
}

// For heap and allocs.
[[nodiscard]] result<debug::profile> heap_profile(debug::profile_kind kind);

}  // namespace weft::profiling
