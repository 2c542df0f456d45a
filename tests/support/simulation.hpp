// The fixture for tests that run under weft::testing.
#pragma once

#include <weft/testing.hpp>

#include "support/harness.hpp"

namespace weft_test {

namespace sim = weft::testing;

// A goroutine costs TSan about a millisecond.
inline constexpr int some_seeds = scaled(200, 50, 10);

class simulated_test : public runtime_test {
 protected:
  void SetUp() override {
    sim::run([] {});  // The descriptors of the tests' group are no leak.
    runtime_test::SetUp();
  }
};

inline std::chrono::nanoseconds virtual_time_passed() { return weft::now() - sim::start_time; }

}  // namespace weft_test
