// The router: a tree of path segments, searched from the most specific branch to the least.
//
// A request's parameters are not stored. request::param() walks the matched pattern beside the path.
#include <weft/http/router.hpp>

#include <algorithm>
#include <set>

#include "route_pattern.hpp"
#include "text.hpp"

namespace weft::http {
namespace {

// The segments of a request's path. They are split where the client sent a slash, and then decoded.
class path_cursor {
 public:
  path_cursor(std::string_view raw, std::string_view decoded) noexcept : raw_(raw), decoded_(decoded) {}

  [[nodiscard]] bool is_at_end() const noexcept { return raw_.empty(); }
  // These two are for before the end.
  [[nodiscard]] std::string_view rest() const noexcept { return decoded_.substr(1); }
  std::string_view next() noexcept {
    const std::string_view raw = raw_.substr(1, raw_.find('/', 1) - 1);
    const auto escapes = raw_.size() == decoded_.size() ? 0 : static_cast<std::size_t>(std::ranges::count(raw, '%'));
    const std::string_view segment = decoded_.substr(1, raw.size() - (2 * escapes));
    raw_.remove_prefix(raw.size() + 1);
    decoded_.remove_prefix(segment.size() + 1);
    return segment;
  }

 private:
  std::string_view raw_;  // these start at a slash, or are empty
  std::string_view decoded_;
};

// Whether it starts with a slash, and has no segment that is "." or "..", or is empty and not the last.
bool is_clean(std::string_view path) noexcept {
  if (!path.starts_with('/')) return false;
  for (path_cursor cursor{path, path}; !cursor.is_at_end();) {
    const std::string_view segment = cursor.next();
    if (segment == "." || segment == ".." || (segment.empty() && !cursor.is_at_end())) return false;
  }
  return true;
}

// An escaped slash may stand anywhere in a parameter, as in a URL, unless it makes the path climb or start at the root.
bool is_routable(const request& in) noexcept {
  if (!is_clean(in.raw_path())) return false;
  if (in.path().size() == in.raw_path().size()) return true;
  for (path_cursor cursor{in.raw_path(), in.path()}; !cursor.is_at_end();) {
    std::string_view segment = cursor.next();
    if (segment.starts_with('/')) return false;
    while (!segment.empty()) {
      if (const std::string_view part = take_until(segment, '/'); part == "." || part == "..") return false;
    }
  }
  return true;
}

std::string cleaned(std::string_view path) {
  std::string clean;
  bool is_folder = false;
  for (path_cursor cursor{path, path}; !cursor.is_at_end();) {
    const std::string_view segment = cursor.next();
    is_folder = segment.empty() || segment == "." || segment == "..";
    if (segment == ".." && !clean.empty()) clean.resize(clean.rfind('/'));
    if (!is_folder) clean.append("/").append(segment);
  }
  return is_folder ? clean + '/' : clean;
}

void redirect_to(std::string_view path, const request& in, response_writer& out) {
  // A browser reads "/\host" as "//host".
  std::string location = replaced(path, '\\', "%5C");
  if (!in.raw_query().empty()) location.append("?").append(in.raw_query());
  static_cast<void>(out.redirect(location, 307));
}

// One segment of a pattern.
struct step {
  enum class kind : std::uint8_t { literal, parameter, rest };

  explicit step(std::string_view segment) noexcept : text(segment) {
    if (segment.empty()) {
      what = kind::rest;
    } else if (segment == "{$}") {
      text = {};
    } else if (segment.starts_with('{') && segment.ends_with('}')) {
      what = segment.ends_with("...}") ? kind::rest : kind::parameter;
      text = segment.substr(1, segment.size() - (what == kind::rest ? 5 : 2));
    }
  }

  kind what = kind::literal;
  std::string_view text;  // or the name
};

[[noreturn]] void refuse(std::string_view pattern, std::string_view why) {
  throw usage_error{std::string{"weft: the route \""}.append(pattern).append("\" ").append(why)};
}

std::vector<step> parse_path(std::string_view pattern, std::string_view path) {
  static constexpr character_set name_characters{"_-"};
  if (!is_clean(path)) refuse(pattern, R"(needs a path that starts with "/" and has no "//", "." or "..")");
  std::vector<step> steps;
  std::set<std::string_view> names;
  for (path_cursor cursor{path, path}; !cursor.is_at_end();) {
    const std::string_view segment = cursor.next();
    const step& added = steps.emplace_back(segment);
    if ((added.what == step::kind::rest || added.text.empty()) && !cursor.is_at_end()) {
      refuse(pattern, "has {$}, {name...} or {} before its end");
    }
    if (added.what == step::kind::literal) {
      if (added.text.find_first_of("{}? \t") != std::string_view::npos || !percent_decode(added.text)) {
        refuse(pattern, "has a stray brace, '?', '%' or space; a parameter is a whole segment, as in /users/{id}");
      }
    } else if (!segment.empty() &&
               (added.text.empty() || !name_characters.has_all(added.text) || !names.insert(added.text).second)) {
      refuse(pattern, "needs a name of its own for each parameter, made of letters, digits, '_' and '-'");
    }
  }
  return steps;
}

}  // namespace

std::string_view request::param(std::string_view name) const noexcept {
  path_cursor path{raw_path_, path_};
  for (path_cursor pattern{route_, route_}; !pattern.is_at_end();) {
    const step next{pattern.next()};
    if (next.what == step::kind::rest) return next.text == name ? path.rest() : "";
    const std::string_view segment = path.next();
    if (next.what == step::kind::parameter && next.text == name) return segment;
  }
  return {};
}

// Visits each node at most once, and goes no deeper than the longest pattern.
class router::search {
 public:
  // `allowed`, if given, collects the methods of the routes that have the path and not the method.
  search(const router& routes, std::string_view method, std::set<std::string_view>* allowed = nullptr) noexcept
      : nodes_(routes.nodes_), method_(method), allowed_(allowed) {}

  [[nodiscard]] const route* below(std::size_t index, path_cursor path) {
    const node& here = nodes_[index];
    if (path.is_at_end()) {
      const route* const found = choose(here.exact);
      lacks_slash_ |= found == nullptr && search{nodes_, method_}.has_slash_route(here);
      return found;
    }
    const std::string_view segment = path.next();
    const route* found = nullptr;
    if (const auto literal = here.literals.find(segment); literal != here.literals.end()) {
      found = below(literal->second, path);
    }
    if (found == nullptr && here.parameter != 0 && !segment.empty()) found = below(here.parameter, path);
    return found != nullptr || lacks_slash_ ? found : choose(here.subtree);
  }

  // Whether nothing was found because the path should have ended in a slash.
  [[nodiscard]] bool lacks_slash() const noexcept { return lacks_slash_; }

 private:
  search(const std::vector<node>& nodes, std::string_view method) noexcept : nodes_(nodes), method_(method) {}

  [[nodiscard]] bool has_slash_route(const node& here) const {
    const auto end = here.literals.find("");
    return choose(here.subtree) != nullptr ||
           (end != here.literals.end() && choose(nodes_[end->second].exact) != nullptr);
  }

  [[nodiscard]] const route* choose(const std::vector<route>& routes) const {
    const route* fallback = nullptr;
    for (const route& each : routes) {
      if (each.method == method_) return &each;
      if ((each.method.empty() && fallback == nullptr) || (each.method == "GET" && method_ == "HEAD")) fallback = &each;
      if (allowed_ != nullptr) allowed_->insert(each.method);
    }
    return fallback;
  }

  const std::vector<node>& nodes_;
  std::string_view method_;
  std::set<std::string_view>* allowed_ = nullptr;
  bool lacks_slash_ = false;
};

router::router()
    : nodes_(1),
      not_found_([](request& /*in*/, response_writer& out) { return out.send_text(404, "404 Not Found\n"); }) {}

router& router::handle(std::string_view pattern, const handler& serve) {
  pattern = trim(pattern);
  const auto [method, path] = route_pattern::split(pattern);
  const std::vector<step> steps = parse_path(pattern, path);
  const bool has_space = method.size() + path.size() != pattern.size();
  if (!method.empty() && !(is_token(method) && has_space)) {
    refuse(pattern, R"(must be "/path" or "METHOD /path")");
  }

  std::size_t index = 0;
  for (const step& each : steps) {
    if (each.what == step::kind::rest) break;
    node& parent = nodes_[index];
    std::size_t& child =
        each.what == step::kind::literal ? parent.literals[*percent_decode(each.text)] : parent.parameter;
    if (child == 0) child = nodes_.size();
    index = child;
    if (index == nodes_.size()) nodes_.emplace_back();
  }
  std::vector<route>& routes = steps.back().what == step::kind::rest ? nodes_[index].subtree : nodes_[index].exact;
  if (const auto twin = std::ranges::find(routes, method, &route::method); twin != routes.end()) {
    refuse(pattern, "matches the same requests as \"" + twin->path + '"');
  }
  routes.push_back({.method = method, .path = std::string{path}, .serve = serve, .wrapped = with_middleware(serve)});
  return *this;
}

router& router::use(const middleware& outer) {
  middleware_.push_back(outer);
  for (node& each : nodes_) {
    for (std::vector<route>* const routes : {&each.exact, &each.subtree}) {
      for (route& one : *routes) one.wrapped = with_middleware(one.serve);
    }
  }
  return *this;
}

router& router::not_found(const handler& serve) {
  not_found_ = serve;
  return *this;
}

handler router::with_middleware(const handler& serve) const {
  handler wrapped = serve;
  for (std::size_t left = middleware_.size(); left != 0; --left) wrapped = wrap(middleware_[left - 1], wrapped);
  return wrapped;
}

void router::operator()(request& in, response_writer& out) const {
  const route* const found =
      is_routable(in) ? search{*this, in.method()}.below(0, {in.raw_path(), in.path()}) : nullptr;
  in.route_ = found != nullptr ? std::string_view{found->path} : "";
  if (found != nullptr) return found->wrapped(in, out);
  const handler fallback = with_middleware(std::bind_front(&router::answer_unmatched, this));
  fallback(in, out);
}

void router::answer_unmatched(request& in, response_writer& out) const {
  if (in.raw_path() == "*") return;
  if (!is_clean(in.raw_path())) return redirect_to(cleaned(in.raw_path()), in, out);
  if (!is_routable(in)) {
    static_cast<void>(out.send_text(400, "400 Bad Request: the path has an escaped \".\", \"..\" or leading slash\n"));
    return;
  }
  std::set<std::string_view> allowed;
  search again{*this, in.method(), &allowed};
  static_cast<void>(again.below(0, {in.raw_path(), in.path()}));
  if (again.lacks_slash()) return redirect_to(std::string{in.raw_path()} + '/', in, out);
  if (allowed.empty()) return not_found_(in, out);
  if (allowed.contains("GET")) allowed.insert("HEAD");
  std::string methods;
  for (const std::string_view method : allowed) methods.append(methods.empty() ? "" : ", ").append(method);
  out.headers().set("Allow", methods);
  static_cast<void>(out.send_text(405, "405 Method Not Allowed\n"));
}

}  // namespace weft::http
