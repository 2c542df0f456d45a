// Puts together what serves a request: its group, its route's admission, the cache, and the proxy to its upstream.
#pragma once

#include <deque>
#include <optional>

#include <weft/http/router.hpp>
#include <weft/http/upstream.hpp>
#include <weft/proc_group.hpp>

#include "cache.hpp"
#include "config.hpp"
#include "log.hpp"

namespace gateway {

// It must outlive the server that has its router.
class routes {
 public:
  // Throws config_error for a setting that weft refuses. It connects to nothing.
  explicit routes(const config& settings);

  [[nodiscard]] const weft::http::router& router() const noexcept { return router_; }

 private:
  void add_groups(const config& settings);
  [[nodiscard]] weft::http::handler handler_for(const route_config& route, const config& settings);

  // Deques, since the handlers refer to their elements.
  std::deque<weft::proc_group> groups_;
  std::deque<weft::http::upstream> upstreams_;
  std::optional<cache> cache_;
  weft::admission admission_;
  sparse_log failure_log_;
  weft::http::router router_;
};

}  // namespace gateway
