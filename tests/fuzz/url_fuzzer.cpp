// The input is a URL and, after a line "---", a reference to resolve against it. Nothing is dialled.
#include <algorithm>
#include <string>

#include <weft/http/url.hpp>

#include "fuzz/fuzz.hpp"

namespace weft_test {
namespace {

using weft::http::url;

void check(const url& parsed) {
  const std::string text = parsed.to_string();
  const auto is_visible = [](unsigned char code) { return code > ' ' && code < 0x7f; };
  ensure(std::ranges::all_of(text + parsed.authority() + parsed.host_and_port(), is_visible), "it is fit for the wire");
  ensure(parsed.path().starts_with('/') && !parsed.target().contains('#'), "the target is a path and a query");
  ensure(!parsed.host().empty() && parsed.host().find_first_of("/?#@\\[]") == std::string::npos, "the host is bare");
  const weft::result<url> again = url::parse(text);
  ensure(again && again->same_origin(parsed) && again->to_string() == text, "it prints as it is read");
  ensure(!again->credentials(), "credentials are never printed");
}

}  // namespace

void fuzz(std::string_view input) {
  const std::vector<std::string_view> parts = split(input, "\n---\n");
  const weft::result<url> base = url::parse(parts.front());
  if (!base) return;
  check(*base);
  const std::string_view reference = parts.back();
  const weft::result<url> found = base->resolve(reference);
  if (!found) return;
  check(*found);
  ensure(found->same_origin(*base) || reference.contains("//"), "only a reference with an authority leaves the origin");
  ensure(found->same_origin(*base) || !found->credentials() || reference.contains('@'), "credentials stay behind");
  for (const std::string_view segment : split(found->path(), "/")) {
    ensure(segment != "." && segment != "..", "no dot segment is left");
  }
}

}  // namespace weft_test
