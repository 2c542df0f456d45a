// The debug server: Go's /debug/pprof/, /metrics for Prometheus, and the live page /debug/weft. In weft::http.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>

#include <weft/context.hpp>
#include <weft/debug/trace.hpp>
#include <weft/error.hpp>
#include <weft/net/address.hpp>

namespace weft::http {
class router;
}  // namespace weft::http

namespace weft::debug {

// A request for more `seconds` than this gets 400.
inline constexpr std::chrono::seconds longest_request{600};

struct server_options {
  // What /debug/pprof/flight serves. The program may keep using it too.
  std::shared_ptr<const flight_recorder> recorder{};
};

// It serves until it is destroyed, on a processor and a thread of its own, so it answers whatever the program's
// goroutines do. Its goroutines are in the group "weft debug". Move-only; it may be a static object.
class server {
 public:
  server(server&& other) noexcept;
  server& operator=(server&& other) noexcept;
  // Ends the requests in progress, and waits for their handlers.
  ~server();

  // These two do not wait. They throw usage_error if it was moved from.
  [[nodiscard]] net::address local_address() const;
  [[nodiscard]] std::uint16_t port() const { return local_address().port(); }

 private:
  struct state;

  friend result<server> serve(const context& ctx, std::string_view address, const server_options& options);
  explicit server(std::unique_ptr<state> started) noexcept;

  std::unique_ptr<state> state_;
};

// Listens on "host:port". ":6060" and "6060" mean 127.0.0.1, and port 0 picks a free one. It waits and fails as
// net::listen does.
//
// On a loopback address it answers 403 unless the Host header is localhost, a loopback address or the host given here,
// so that no web site can read it by rebinding its own name. On any other address, whoever can connect sees the
// program's stacks and command line.
[[nodiscard]] result<server> serve(const context& ctx, std::string_view address, const server_options& options = {});
[[nodiscard]] inline result<server> serve(std::string_view address, const server_options& options = {}) {
  return serve({}, address, options);
}

// Adds the same routes to the program's own router, where they run like its other handlers, and only its middleware
// guards them. Does not wait. Throws usage_error if one of them is there already.
void mount(http::router& routes, const server_options& options = {});

}  // namespace weft::debug
