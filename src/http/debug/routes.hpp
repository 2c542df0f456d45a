// The debug server's two sets of routes, and what their handlers share.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <weft/debug/server.hpp>
#include <weft/debug/waits.hpp>
#include <weft/http/router.hpp>

namespace weft::debug {

// Thrown by a handler in place of its response.
struct refusal {
  int status;
  std::string reason;
};

void add_pprof_routes(http::router& routes, const server_options& options);
void add_page_routes(http::router& routes);

// Adds a route whose responses are never cached or sniffed, and whose handler may throw a refusal.
void add_route(http::router& routes, std::string_view pattern, const http::handler& respond);

// The request's `seconds`, if it has any. Throws a refusal unless that is a number above 0 and up to longest_request.
[[nodiscard]] std::optional<std::chrono::duration<double>> seconds_of(const http::request& in);

// As Go's: `go tool pprof` shows the text.
[[nodiscard]] refusal refusal_for(std::error_code error);

template <class T>
T or_refuse(result<T> outcome) {
  if (!outcome) throw refusal_for(outcome.error());
  if constexpr (!std::is_void_v<T>) return std::move(*outcome);
}

// Waits for the request's `seconds`, or for one. If the program has a recorder too, the report reaches further back.
[[nodiscard]] wait_report record_waits(const http::request& in);

// One of the files in pages/, with the style sheet and the script filled in. Only those two may run.
void send_page(http::response_writer& out, std::string_view html);

}  // namespace weft::debug
