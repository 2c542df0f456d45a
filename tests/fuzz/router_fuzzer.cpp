// The input's first line is a request's target, and each further line a pattern for a router.
#include <algorithm>
#include <optional>
#include <ranges>

#include <weft/future.hpp>
#include <weft/http/router.hpp>

#include "fuzz/exchange.hpp"

namespace weft_test {
namespace {

namespace http = weft::http;

// Filling the route's parameters in must give the path again, or its start for a route that ends in a slash.
void check_match(const http::request& in) {
  std::string filled;
  for (const std::string_view segment : split(in.route().substr(1), "/")) {
    filled += '/';
    if (!segment.starts_with('{')) {
      filled += http::percent_decode(segment).value_or(std::string{segment});
    } else if (segment != "{$}") {
      const bool is_rest = segment.ends_with("...}");
      const std::string_view value = in.param(segment.substr(1, segment.size() - (is_rest ? 5 : 2)));
      ensure(is_rest || !value.empty(), "a parameter is not empty");
      filled += value;
    }
  }
  ensure(in.route().ends_with('/') ? in.path().starts_with(filled) : in.path() == filled, "the route fits the path");
  for (const std::string_view segment : split(in.path(), "/")) {
    ensure(segment != "." && segment != "..", "no handler sees a dot segment");
  }
}

bool add(http::router& routes, std::string_view pattern) try {
  routes.handle(pattern, [pattern](http::request& in, http::response_writer& out) {
    check_match(in);
    std::ignore = out.send_text(200, pattern);
  });
  return true;
} catch (const weft::usage_error&) {
  return false;
}

// The status line and the body.
std::string ask(const http::router& routes, std::string_view target) {
  const std::string request = std::string{"GET "}.append(target).append(" HTTP/1.1\r\nHost: a\r\n\r\n");
  const std::string answer = exchange(routes, {}, std::array<std::string_view, 1>{request});
  const std::size_t head = answer.find("\r\n\r\n");
  ensure(head != std::string::npos, "every request is answered");
  for (const std::string_view line : split(std::string_view{answer}.substr(0, head), "\r\n")) {
    if (!line.starts_with("Location: ")) continue;
    const std::string_view place = line.substr(line.find(' ') + 1);
    ensure(place.starts_with('/') && !place.starts_with("//") && !place.starts_with("/\\"), "a redirect stays here");
  }
  return answer.substr(0, answer.find('\r')) + answer.substr(head);
}

}  // namespace

void fuzz(std::string_view input) {
  const std::vector<std::string_view> lines = split(input, "\n");
  http::router forward;
  std::vector<std::string_view> accepted;
  for (const std::string_view pattern : std::span{lines}.subspan(1)) {
    if (!add(forward, pattern)) continue;
    ensure(!add(forward, pattern), "a pattern conflicts with itself");
    accepted.push_back(pattern);
  }
  http::router backward;
  for (const std::string_view pattern : std::views::reverse(accepted)) {
    ensure(add(backward, pattern), "conflicts do not depend on the order of the patterns");
  }
  weft::run([&] { ensure(ask(forward, lines[0]) == ask(backward, lines[0]), "nor does the choice of a route"); });
}

}  // namespace weft_test
