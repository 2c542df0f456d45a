// Parameters, refusals and pages.
#include "routes.hpp"

#include <charconv>
#include <random>

#include <weft/debug/labels.hpp>
#include <weft/debug/profile.hpp>
#include <weft/timer.hpp>

#include "../text.hpp"
#include "page_files.hpp"

namespace weft::debug {
namespace {

std::string make_nonce() {
  std::random_device source;
  std::string nonce;
  for (int word = 0; word != 4; ++word) nonce += std::to_string(source());
  return nonce;
}

}  // namespace

void add_route(http::router& routes, std::string_view pattern, const http::handler& respond) {
  routes.handle(pattern, [respond](http::request& in, http::response_writer& out) {
    const label_scope labels{"weft_debug", std::string{in.route()}};
    out.headers().set("Cache-Control", "no-store");
    out.headers().set("X-Content-Type-Options", "nosniff");
    try {
      respond(in, out);
    } catch (const refusal& refused) {
      out.headers().set("X-Go-Pprof", "1");
      static_cast<void>(out.send_text(refused.status, refused.reason + '\n'));
    }
  });
}

std::optional<std::chrono::duration<double>> seconds_of(const http::request& in) {
  const std::optional<std::string_view> given = in.query().find("seconds");
  if (!given) return std::nullopt;
  const std::string_view text = http::trim(*given);
  double count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count, std::chars_format::fixed);
  const std::chrono::duration<double> length{count};
  if (error == std::errc{} && end == text.end() && count > 0 && length <= longest_request) return length;
  throw refusal{400, "seconds must be a number above 0 and up to " + std::to_string(longest_request.count())};
}

refusal refusal_for(std::error_code error) {
  if (error == std::errc::device_or_resource_busy) return {500, "too many traces are being recorded; try again later"};
  const bool is_missing = error == profile_errc::no_jemalloc || error == profile_errc::heap_profiling_off ||
                          error == profile_errc::kernel_too_old;
  return {is_missing ? 501 : 500, error.message()};
}

wait_report record_waits(const http::request& in) {
  const std::chrono::duration<double> length = seconds_of(in).value_or(std::chrono::seconds{1});
  const wait_recorder recorder;
  or_refuse(sleep_for(in.context(), length));
  return recorder.report();
}

void send_page(http::response_writer& out, std::string_view html) {
  const std::string nonce = make_nonce();
  std::string page{html};
  const auto fill = [&](const std::string& tag, std::string_view content) {
    const std::string empty = "<" + tag + "></" + tag + ">";
    const std::size_t place = page.find(empty);
    if (place == std::string::npos) return;
    page.replace(place, empty.size(),
                 "<" + tag + " nonce=\"" + nonce + "\">\n" + std::string{content} + "</" + tag + ">");
  };
  fill("script", page_files::script);
  fill("style", page_files::style);
  const std::string own = "'nonce-" + nonce + "'";
  out.headers().set("Content-Security-Policy",
                    "default-src 'none'; script-src " + own + "; style-src " + own +
                        "; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                        "require-trusted-types-for 'script'");
  static_cast<void>(out.send(200, "text/html; charset=utf-8", page));
}

void mount(http::router& routes, const server_options& options) {
  add_pprof_routes(routes, options);
  add_page_routes(routes);
}

}  // namespace weft::debug
