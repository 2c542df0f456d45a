// What a service calls for each request: metrics and pools.
#pragma once

#include <weft/metrics.hpp>
#include <weft/pool.hpp>

#include "operations/operation.hpp"

namespace bench::operations {

inline int64_t counter_add(int64_t n) {
  const weft::metrics::counter total{"operations_total", "Operations that were timed."};
  const double before = total.value();
  repeat(n, [&] { total.add(); });
  return static_cast<int64_t>(total.value() - before);
}

inline int64_t pool_acquire(int64_t n) {
  weft::pool<small> resources{{}, sample<small>};
  return repeat(n, [&, ctx = live_context()] { return is_marked(*resources.acquire(ctx).value()); });
}

constexpr auto service_operations = std::to_array<operation>({
    {"counter/add", counter_add},
    {"pool/acquire", pool_acquire},
});

}  // namespace bench::operations
