// Where the profiles other than the CPU's come from, and what all have in common.
#pragma once

#include <vector>

#include <weft/debug/profile.hpp>

namespace weft::profiling {

// As of now, with the kind's types. Equal samples are merged, empty ones dropped, and the rest sorted.
[[nodiscard]] debug::profile make_profile(debug::profile_kind kind, std::vector<debug::profile::sample> samples);

// The index of the value that a profile of this kind is about.
[[nodiscard]] std::size_t main_value(debug::profile_kind kind) noexcept;

// For block and mutex.
[[nodiscard]] debug::profile contention_profile(debug::profile_kind kind);

// For heap and allocs.
[[nodiscard]] result<debug::profile> heap_profile(debug::profile_kind kind);

}  // namespace weft::profiling
