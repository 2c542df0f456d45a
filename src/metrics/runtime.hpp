// What the registry needs from the layer above it, src/diag, which defines this.
#pragma once

#include <weft/metrics.hpp>

namespace weft::metrics::detail {

// The runtime's own metrics. Every gather() calls it: a collector in a static library would not be linked.
void report_runtime(report& out);

}  // namespace weft::metrics::detail
