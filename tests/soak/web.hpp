// The activities that need weft::http.
#pragma once

#include "soak/load.hpp"

namespace weft_test {

// Each keeps its server and its client from round to round, so that what those leak adds up.
[[nodiscard]] std::vector<activity> web_activities();

}  // namespace weft_test
