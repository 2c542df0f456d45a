// The fixture of the policies' tests, with room for two groups.
#pragma once

#include <weft/metrics.hpp>
#include <weft/proc_group.hpp>

#include "support/harness.hpp"

namespace weft_test {

// Each name of a group keeps three descriptors, so they are opened before the fixture counts.
class policy_test : public runtime_test {
 protected:
  void SetUp() override {
    procs_ = weft::set_max_procs(weft::max_procs() + 2);
    for (const char* const name : {"a", "b"}) static_cast<void>(weft::proc_group{{.name = name}});
    static_cast<void>(weft::proc_group{{.name = "admission-overflow", .background = true}});
    weft::set_max_procs(procs_);
    runtime_test::SetUp();
  }

 private:
  int procs_ = 0;
};

// What a usage_error says; empty if `action` throws none.
std::string complaint_of(std::invocable auto action) {
  try {
    action();
  } catch (const weft::usage_error& error) {
    return error.what();
  }
  return {};
}

}  // namespace weft_test
