// From the settings to weft's upstreams, groups and middleware.
#include "routes.hpp"

#include <functional>

#include <weft/http/policy.hpp>
#include <weft/http/proxy.hpp>

namespace gateway {
namespace {

namespace http = weft::http;

// A backlog for one route, which refuses all past `limit`, whatever the route's class.
weft::admission own_admission(const std::string& route, std::size_t limit) {
  const weft::backlog_limits limits{.limit = limit, .bound = limit};
  return weft::admission{{.name = route, .urgent = limits, .normal = limits, .batch = limits, .overflow_procs = 0}};
}

}  // namespace

routes::routes(const config& settings) : admission_(settings.admission) {
  add_groups(settings);
  for (const upstream_config& each : settings.upstreams) {
    at_line(each.line, [&] { upstreams_.emplace_back(each.backends, each.options); });
  }
  // On every route, since "POST /item" may change what "GET /item" has cached.
  if (settings.cache) router_.use(std::bind_front(&cache::invalidate, &cache_.emplace(*settings.cache)));
  for (const route_config& each : settings.routes) {
    at_line(each.line, [&] { router_.handle(each.match, handler_for(each, settings)); });
  }
}

void routes::add_groups(const config& settings) {
  std::vector<http::tagged_group> tags;
  std::optional<http::middleware> by_tag;
  for (const group_config& each : settings.groups) {
    at_line(each.line, [&] {
      groups_.emplace_back(weft::proc_group_options{.name = each.name, .procs = each.processors, .cpus = each.cpus});
      tags.push_back({each.tag, groups_.back()});
      by_tag = http::group_by_tag(tags);  // anew for each, so that a bad tag is blamed on its own line
    });
  }
  if (by_tag) router_.use(*by_tag);
}

http::handler routes::handler_for(const route_config& route, const config& settings) {
  const auto log_failure = [this, match = route.match](const http::request& /*in*/, std::error_code error) {
    failure_log_("the back ends of ", match, " failed: ", error.message());
  };
  http::handler serve =
      http::reverse_proxy(upstreams_[route.upstream], {.keep_host = settings.upstreams[route.upstream].keep_host,
                                                       .trust_forwarded = settings.trust_forwarded,
                                                       .on_error = log_failure});
  if (route.cache) serve = http::wrap(std::bind_front(&cache::serve, &*cache_), serve);
  const auto classify = [level = route.priority](const http::request& /*in*/) { return level; };
  const weft::admission gate = route.limit ? own_admission(route.match, *route.limit) : admission_;
  return http::wrap(http::admit(gate, {.classify = classify, .patience = settings.patience}), serve);
}

}  // namespace gateway
