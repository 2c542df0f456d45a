// Middleware for the scheduling policies: priorities by route, admission, and groups by tag.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <weft/admission.hpp>
#include <weft/http/handler.hpp>
#include <weft/priority.hpp>
#include <weft/proc_group.hpp>
#include <weft/time_limit.hpp>

namespace weft::http {

// Gives a request its class. It is called from many goroutines at once.
using classifier = std::function<priority(const request&)>;

struct route_priority {
  // As it was given to router::handle, with or without its method: "GET /users/{id}". For middleware that is outside
  // a router, it is a whole path, or a prefix that ends in a slash.
  std::string route;
  priority level;
};

// The priority of the first entry that fits, and else `otherwise`. Throws usage_error for an entry with no path.
[[nodiscard]] classifier by_route(const std::vector<route_priority>& routes, priority otherwise = priority::normal);

// Serves each request, and sends its response, at the priority that `choose` gives. Throws usage_error if it is empty.
[[nodiscard]] middleware prioritize(classifier choose);

struct admit_options {
  // The request runs at this priority, so no prioritize() is needed. Without one it keeps the priority that it has.
  classifier classify{};
  // Answers a request that is refused. Without one it gets 503.
  std::optional<handler> fallback{};
  // The Retry-After of that 503, rounded up to seconds.
  time_limit retry_after = std::chrono::seconds{1};
  // How long clients wait for an answer. With it, a request that would be too late is refused at once.
  std::optional<time_limit> patience{};
};

// Serves each request through admission::run. A request is in the backlog until its handler returns.
[[nodiscard]] middleware admit(const admission& gate, admit_options options = {});

struct tagged_group {
  // "name:value", or one word. Case, and spaces around either part, do not matter.
  std::string tag;
  // It must outlive the server.
  std::reference_wrapper<const proc_group> group;
};

// Serves each request in the group of the first entry whose tag it has, and any other in the main group. A request has
// the tag "risk-level:high" if that is in the comma-separated list of its `field`, or if it has the field
// "Risk-Level: high". The connection stays in the group until a request says otherwise.
// Throws usage_error for a tag that is empty, has an empty part or a comma, or is there twice.
[[nodiscard]] middleware group_by_tag(const std::vector<tagged_group>& groups, std::string field = "X-Tag");

}  // namespace weft::http
