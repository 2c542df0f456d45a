// What Prometheus's own linter says of a page of metrics. The suite defines WEFT_PROMTOOL.
#pragma once

#include <string_view>

#include "support/harness.hpp"
#include "support/scratch_folder.hpp"

namespace weft_test {

inline testing::AssertionResult promtool_accepts(std::string_view text) {
  const scratch_folder folder;
  return clean(
      run_program({"/bin/sh", "-c", R"("$0" check metrics <"$1")", WEFT_PROMTOOL, folder.write("page", text)}));
}

}  // namespace weft_test
