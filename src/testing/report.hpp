// What a failed test says.
#pragma once

#include <cstdint>

#include "os/log.hpp"
#include "testing/simulator.hpp"

namespace weft::testing {

inline constexpr const char* seed_variable = "WEFT_TEST_SEED";

// The line that names a failing seed. Safe in a signal handler.
[[nodiscard]] os::message seed_line(std::uint64_t seed) noexcept;

[[nodiscard]] failure describe(const verdict& found);

// From now on, a crash on a test's thread first prints the seed. Call it once.
void name_seed_in_crashes() noexcept;

[[noreturn]] void die_of_stall(std::uint64_t seed, os::nanos limit);

}  // namespace weft::testing
