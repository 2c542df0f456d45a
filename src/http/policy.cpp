// The policies' middleware. It leaves a priority set when the handler returns: the server sends the response at that
// priority, and then resets it. It leaves the group too, which then polls the connection's socket.
#include <weft/http/policy.hpp>

#include <algorithm>
#include <utility>

#include "route_pattern.hpp"
#include "text.hpp"

namespace weft::http {
namespace {

struct route_rule {
  [[nodiscard]] bool fits(const request& in) const noexcept {
    if (!method.empty() && method != in.method() && !(method == "GET" && in.method() == "HEAD")) return false;
    if (!in.route().empty()) return in.route() == path;
    return path.ends_with('/') ? in.path().starts_with(path) : in.path() == path;
  }

  std::string method;
  std::string path;
  priority level;
};

route_rule parse(const route_priority& given) {
  auto [method, path] = route_pattern::split(given.route);
  if (path.empty() || (!method.empty() && !is_token(method))) {
    throw usage_error{"weft: the route \"" + given.route + "\" must be a path, or a method and a path"};
  }
  return {std::move(method), std::string{path}, given.level};
}

// Its value is empty if it is one word.
field split_tag(std::string_view text) noexcept {
  const std::string_view name = take_until(text, ':');
  return {trim(name), trim(text)};
}

bool is_same(const field& left, const field& right) noexcept {
  return equal_ignoring_case(left.name, right.name) && equal_ignoring_case(left.value, right.value);
}

bool has_tag(const headers& fields, std::string_view list_name, const field& tag) noexcept {
  if (!tag.value.empty() && fields.has_token(tag.name, tag.value)) return true;
  for (auto [name, list] : fields) {
    if (!equal_ignoring_case(name, list_name)) continue;
    while (!list.empty()) {
      if (is_same(split_tag(take_until(list, ',')), tag)) return true;
    }
  }
  return false;
}

void check_tags(const std::vector<tagged_group>& groups) {
  for (const tagged_group& each : groups) {
    const field tag = split_tag(each.tag);
    if (tag.name.empty() || (tag.value.empty() && each.tag.contains(':')) || each.tag.contains(',')) {
      throw usage_error{"weft: the tag \"" + each.tag + "\" must be name:value or one word, with no comma"};
    }
    const auto has_this_tag = [&](const tagged_group& other) { return is_same(split_tag(other.tag), tag); };
    if (std::ranges::count_if(groups, has_this_tag) > 1) {
      throw usage_error{"weft: the tag \"" + each.tag + "\" is given twice"};
    }
  }
}

std::string whole_seconds(time_limit time) {
  const std::chrono::nanoseconds bounded = std::min<std::chrono::nanoseconds>(time.length(), std::chrono::years{1});
  return std::to_string(std::chrono::ceil<std::chrono::seconds>(bounded).count());
}

}  // namespace

classifier by_route(const std::vector<route_priority>& routes, priority otherwise) {
  std::vector<route_rule> rules(routes.size());
  std::ranges::transform(routes, rules.begin(), parse);
  return [rules = std::move(rules), otherwise](const request& in) {
    const auto found = std::ranges::find_if(rules, [&](const route_rule& rule) { return rule.fits(in); });
    return found != rules.end() ? found->level : otherwise;
  };
}

middleware prioritize(classifier choose) {
  if (!choose) detail::throw_usage_error("weft: prioritize needs a classifier");
  return [choose = std::move(choose)](request& in, response_writer& out, const handler& next) {
    set_priority(choose(in));
    next(in, out);
  };
}

middleware admit(const admission& gate, admit_options options) {
  std::string retry_after = whole_seconds(options.retry_after);
  return [gate, options = std::move(options), retry_after = std::move(retry_after)](request& in, response_writer& out,
                                                                                    const handler& next) {
    const priority level = options.classify ? options.classify(in) : goroutine_priority();
    // Raised here, so that it lasts for the response. It is not lowered yet, or a refusal would queue behind the class.
    if (level < goroutine_priority()) set_priority(level);
    const context patient = options.patience ? with_timeout({}, options.patience->length()) : context{};
    if (gate.run(patient, level, [&] { next(in, out); })) return;
    if (options.fallback) return (*options.fallback)(in, out);
    out.headers().set("Retry-After", retry_after);
    static_cast<void>(out.send_text(503, "The service is overloaded.\n"));
  };
}

middleware group_by_tag(const std::vector<tagged_group>& groups, std::string field) {
  check_tags(groups);
  field = std::string{trim(field)};
  if (!is_token(field)) throw usage_error{"weft: \"" + field + "\" cannot be the name of a header field"};
  return [groups, list_name = std::move(field)](request& in, response_writer& out, const handler& next) {
    const auto found = std::ranges::find_if(
        groups, [&](const tagged_group& each) { return has_tag(in.headers(), list_name, split_tag(each.tag)); });
    (found != groups.end() ? found->group.get() : proc_group::main()).enter();
    next(in, out);
  };
}

}  // namespace weft::http
