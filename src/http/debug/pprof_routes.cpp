// /debug/pprof/, with Go's parameters and status codes, and /metrics.
#include <fstream>

#include <weft/debug.hpp>
#include <weft/debug/profile.hpp>
#include <weft/debug/waits.hpp>
#include <weft/io.hpp>
#include <weft/metrics.hpp>

#include "../framing.hpp"
#include "../text.hpp"
#include "os/text.hpp"
#include "page_files.hpp"
#include "routes.hpp"

namespace weft::debug {
namespace {

using namespace std::chrono_literals;
using http::request;
using http::response_writer;

constexpr std::size_t most_symbol_bytes = 1 << 20;

void send_file(response_writer& out, std::string_view name, const std::string& content) {
  out.headers().set("Content-Disposition", "attachment; filename=\"" + std::string{name} + '"');
  static_cast<void>(out.send(200, "application/octet-stream", content));
}

void serve_profile(request& in, response_writer& out) {
  const std::optional<profile_kind> kind = profile_named(in.param("name"));
  if (!kind) throw refusal{404, "Unknown profile; /debug/pprof/ lists them"};
  const std::optional<std::uint64_t> level = http::parse_decimal(http::trim(in.query().find("debug").value_or("0")));
  if (!level) throw refusal{400, "debug must be 0, 1 or 2"};
  std::optional<std::chrono::duration<double>> length = seconds_of(in);
  if (kind == profile_kind::cpu) {
    length = length.value_or(30s);
  } else if (length && level != 0U) {
    throw refusal{400, "seconds and debug cannot be used together"};
  }
  if (kind == profile_kind::goroutine && level >= 2U) {
    static_cast<void>(out.send_text(200, goroutine_dump()));
    return;
  }
  const profile taken = or_refuse(length ? take_profile(in.context(), *kind, *length) : take_profile(*kind));
  if (level == 0U) return send_file(out, to_string(*kind), taken.encode());
  static_cast<void>(out.send_text(200, taken.text()));
}

void serve_trace(request& in, response_writer& out) {
  send_file(out, "trace.pftrace", or_refuse(record_trace(in.context(), seconds_of(in).value_or(1s))));
}

void serve_command_line(request& /*in*/, response_writer& out) {
  std::ifstream file{"/proc/self/cmdline"};
  std::string arguments;
  for (std::string each; std::getline(file, each, '\0');) arguments.append(each).push_back('\0');
  if (!arguments.empty()) arguments.pop_back();
  static_cast<void>(out.send_text(200, arguments));
}

// The program's own server may allow a body of any size.
std::string addresses_of(request& in) {
  if (in.method() != "POST") return std::string{in.raw_query()};
  result<std::string> body = io::read_all(in.body(), most_symbol_bytes);
  if (!body && body.error() == std::errc::message_size) throw refusal{413, "too many addresses"};
  return or_refuse(std::move(body));
}

// As Go does, it leaves out what is no address of a function.
void serve_symbols(request& in, response_writer& out) {
  const std::string addresses = addresses_of(in);
  const context ctx = in.context();
  std::string text = "num_symbols: 1\n";  // which only says that there are some
  for (std::string_view rest = addresses; !rest.empty() && !ctx.err();) {
    const std::string_view word = http::trim(http::take_until(rest, '+'));
    const bool is_hexadecimal = word.starts_with("0x");
    const std::uintptr_t address =
        os::whole_number<std::uintptr_t>(word.substr(is_hexadecimal ? 2 : 0), is_hexadecimal ? 16 : 10).value_or(0);
    if (address == 0) continue;
    const std::string function = symbolize(address).front().function;
    if (function.starts_with("0x") || function.contains("+0x")) continue;
    http::append_number(text.append("0x"), address, 16);
    text.append(" ").append(function).push_back('\n');
  }
  static_cast<void>(out.send_text(200, text));
}

}  // namespace

void add_pprof_routes(http::router& routes, const server_options& options) {
  add_route(routes, "GET /debug/pprof/{$}", [](request&, response_writer& out) { send_page(out, page_files::index); });
  add_route(routes, "GET /debug/pprof/{name}", serve_profile);
  add_route(routes, "GET /debug/pprof/trace", serve_trace);
  add_route(routes, "GET /debug/pprof/cmdline", serve_command_line);
  add_route(routes, "GET /debug/pprof/symbol", serve_symbols);
  add_route(routes, "POST /debug/pprof/symbol", serve_symbols);
  add_route(routes, "GET /debug/pprof/flight", [recorder = options.recorder](request&, response_writer& out) {
    if (!recorder) throw refusal{501, "no flight recorder is running: set debug::server_options::recorder"};
    send_file(out, "flight.pftrace", recorder->trace());
  });
  add_route(routes, "GET /debug/pprof/waits", [](request& in, response_writer& out) {
    static_cast<void>(out.send_text(200, to_string(record_waits(in))));
  });
  add_route(routes, "GET /metrics", [](request&, response_writer& out) {
    static_cast<void>(out.send(200, metrics::prometheus_content_type, metrics::prometheus_text()));
  });
}

}  // namespace weft::debug
