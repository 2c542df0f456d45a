// The debug server's address, its guard, and its processor.
#include <weft/debug/server.hpp>

#include <mutex>
#include <optional>
#include <string>

#include <weft/debug/diagnosis.hpp>
#include <weft/future.hpp>
#include <weft/http/server.hpp>
#include <weft/mutex.hpp>
#include <weft/proc_group.hpp>

#include "../text.hpp"
#include "routes.hpp"

namespace weft::debug {
namespace {

// All debug servers share one group, which is open while any of them exists.
class group_lease {
 public:
  group_lease() {
    const std::lock_guard guard{shared_.lock};
    if (shared_.leases == 0) shared_.group.emplace(proc_group_options{.name = server_group, .extra = true});
    ++shared_.leases;
  }
  group_lease(const group_lease&) = delete;
  group_lease& operator=(const group_lease&) = delete;
  ~group_lease() {
    const std::lock_guard guard{shared_.lock};
    if (--shared_.leases == 0) shared_.group.reset();
  }

  [[nodiscard]] const proc_group& group() const noexcept { return *shared_.group; }

 private:
  struct shared {
    mutex lock;
    int leases = 0;
    std::optional<proc_group> group;
  };

  // Never destroyed, since a server may be a static object.
  [[nodiscard]] static shared& instance() {
    static shared& only = *new shared;
    return only;
  }

  shared& shared_ = instance();
};

std::string with_default_host(std::string_view address) {
  address = http::trim(address);
  if (http::parse_decimal(address)) return "127.0.0.1:" + std::string{address};
  return (address.starts_with(':') ? "127.0.0.1" : "") + std::string{address};
}

bool is_loopback(const net::address& address) {
  const std::string host = address.host();
  return host.starts_with("127.") || host == "::1";
}

// An IPv6 address keeps its brackets.
std::string_view without_port(std::string_view authority) noexcept {
  return authority.ends_with(']') ? authority : authority.substr(0, authority.rfind(':'));
}

// Any port will do, since a tunnel has its own. Every browser sends a host.
bool is_own_host(std::string_view authority, std::string_view given_host) {
  const std::string_view host = without_port(authority);
  if (host.empty() || http::equal_ignoring_case(host, "localhost") || http::equal_ignoring_case(host, given_host)) {
    return true;
  }
  const result<net::address> literal = net::address::parse(std::string{host} + ":0");
  return literal && is_loopback(*literal);
}

http::middleware host_guard(std::string given_host) {
  return [given = std::move(given_host)](http::request& in, http::response_writer& out, const http::handler& next) {
    if (is_own_host(in.host(), given)) return next(in, out);
    static_cast<void>(out.send_text(
        403, "This debug server is on loopback, and answers only to a Host of localhost or 127.0.0.1.\n"));
  };
}

}  // namespace

struct server::state {
  explicit state(const http::router& routes) : served(routes, {.name = "debug"}) {}

  group_lease lease;
  http::server served;
};

server::server(std::unique_ptr<state> started) noexcept : state_(std::move(started)) {}
server::server(server&& other) noexcept = default;
server& server::operator=(server&& other) noexcept = default;
server::~server() = default;

net::address server::local_address() const {
  if (!state_) throw usage_error{"weft: this debug::server has been moved from"};
  return state_->served.local_address();
}

result<server> serve(const context& ctx, std::string_view address, const server_options& options) {
  const std::string host_and_port = with_default_host(address);
  result<net::tcp_listener> listener = net::listen(ctx, host_and_port);
  if (!listener) return std::unexpected{listener.error()};

  http::router routes;
  if (is_loopback(listener->local_address())) routes.use(host_guard(std::string{without_port(host_and_port)}));
  mount(routes, options);
  add_route(routes, "GET /{$}",
            [](http::request&, http::response_writer& out) { static_cast<void>(out.redirect("debug/weft")); });

  auto started = std::make_unique<server::state>(routes);
  // The server's goroutines inherit the group.
  run({.group = &started->lease.group()}, [&] { started->served.serve(std::move(*listener)); });
  return server{std::move(started)};
}

}  // namespace weft::debug
