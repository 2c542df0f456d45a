// Short pieces of work that together use every part of the runtime. Each checks its own results, and leaves nothing
// behind. A wrong result ends the process; an error that weft returns is thrown as std::system_error.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace weft_test {

struct activity {
  std::string_view name;
  std::function<void()> run;
};

[[nodiscard]] std::vector<activity> runtime_activities();

// Runs them all at once, and waits. Rethrows the first error.
void run_together(const std::vector<activity>& activities);

}  // namespace weft_test
