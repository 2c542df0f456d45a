// Accepting connections, counting them, and shutting down.
#include <weft/http/server.hpp>

#include <sys/resource.h>

#include <algorithm>
#include <mutex>
#include <string>

#include <weft/select.hpp>
#include <weft/timer.hpp>

#include "server_state.hpp"

namespace weft::http {
namespace {

// Past the limit on connections, so many more may be getting their 503. Further ones are just closed.
constexpr std::size_t most_refusals = 1024;
// How long a shutdown goes on taking queued connections, if they keep coming.
constexpr std::chrono::milliseconds longest_last_call{100};
constexpr std::chrono::seconds pause_after_error{1};

void require_positive(std::string_view name, bool is_positive) {
  if (is_positive) return;
  throw usage_error{std::string{"weft: server_options::"}.append(name).append(
      " must be positive; for no limit, give the type's largest value")};
}

}  // namespace

server_state::server_state(const handler& serve, server_options settings)
    : respond(serve), options(std::move(settings)) {
  require_positive("max_header_bytes", options.max_header_bytes != 0);
  require_positive("max_connections", options.max_connections != 0);
  require_positive("header_timeout", options.header_timeout.length().count() != 0);
  require_positive("body_timeout", options.body_timeout.length().count() != 0);
  require_positive("write_timeout", options.write_timeout.length().count() != 0);
  require_positive("idle_timeout", options.idle_timeout.length().count() != 0);
}

server_state::~server_state() {
  close();
  activity_.wait();
}

template <class Conn>
bool server_state::add_listener(net::basic_listener<Conn> listener) {
  const std::lock_guard guard{mutex_};
  if (is_draining) return false;
  if (first_address_.family() == net::family::none) first_address_ = listener.local_address();
  accepting_.go({.name = "http accept"}, [this, owned = std::move(listener)] { accept_all(owned); });
  return true;
}

template <class Conn>
void server_state::accept_all(const net::basic_listener<Conn>& listener) {
  while (!stopping_.err()) {
    result<Conn> accepted = listener.accept(stopping_);
    if (accepted) {
      add_connection(std::move(*accepted), true);
    } else if (!stopping_.err()) {
      log("cannot accept on " + listener.local_address().to_string() + ": " + accepted.error().message());
      static_cast<void>(sleep_for(stopping_, pause_after_error));
    }
  }
  // The kernel has completed these, so their clients have sent requests, and the close would reset them.
  const context last_call = with_timeout({}, longest_last_call);
  while (listener.is_readable()) {
    result<Conn> accepted = listener.accept(last_call);
    if (!accepted) break;
    add_connection(std::move(*accepted), true);
  }
  listener.close();
}

void server_state::add_connection(net::stream_conn socket, bool is_accepted) {
  std::optional<std::list<server_connection>::iterator> place;
  bound_unsent_bytes(socket);
  // Handlers need descriptors too, and a client that cannot be accepted gets no answer at all.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  try {
    transport stream =
        options.tls ? transport{tls::conn::server(std::move(socket), *options.tls)} : transport{std::move(socket)};
    {
      const std::lock_guard guard{mutex_};
      const bool is_admitted = admitted_ < std::min<std::size_t>(options.max_connections, files.rlim_cur / 4 * 3);
      if (is_closed_ || (is_draining && !is_accepted)) return;
      if (!is_admitted && connections_.size() - admitted_ >= std::min<std::size_t>(most_refusals, files.rlim_cur / 8))
        return;
      place = connections_.emplace(connections_.end(), *this, std::move(stream), is_admitted);
      admitted_ += is_admitted ? 1 : 0;
      activity_.add();
    }
    (*place)->start(*place);
  } catch (...) {
    log_exception("a connection was dropped for ");
    if (place) remove(*place);
  }
}

void server_state::remove(std::list<server_connection>::iterator place) noexcept {
  {
    std::list<server_connection> removed;  // destroyed outside the lock
    const std::lock_guard guard{mutex_};
    admitted_ -= place->is_admitted() ? 1 : 0;
    removed.splice(removed.end(), connections_, place);
  }
  activity_.done();
}

net::address server_state::first_address() {
  const std::lock_guard guard{mutex_};
  return first_address_;
}

std::size_t server_state::connection_count() {
  const std::lock_guard guard{mutex_};
  return connections_.size();
}

void server_state::drain() {
  {
    const std::lock_guard guard{mutex_};
    is_draining = true;
    for (server_connection& each : connections_) each.drain();
  }
  stopping_.cancel();
}

void server_state::close() {
  {
    const std::lock_guard guard{mutex_};
    is_draining = is_closed_ = true;
    for (server_connection& each : connections_) each.cut();
  }
  stopping_.cancel();
  accepting_.wait();
}

result<void> server_state::wait(const context& ctx) {
  select(on_done(ctx), on_done(stopping_));
  if (const result<void> stopped = accepting_.wait(ctx); !stopped) return stopped;
  return activity_.wait(ctx);
}

server::server(const handler& serve, server_options options)
    : state_(std::make_unique<server_state>(serve, std::move(options))) {}
server::server(server&& other) noexcept = default;
server& server::operator=(server&& other) noexcept = default;

server::~server() {
  // Its goroutines no longer run, so they cannot be waited for.
  if (is_exiting()) static_cast<void>(state_.release());  // NOLINT(bugprone-unused-return-value)
}

server_state& server::state() const {
  if (!state_) throw usage_error{"weft: this http::server has been moved from"};
  return *state_;
}

result<void> server::listen(const context& ctx, std::string_view host_and_port) {
  result<net::tcp_listener> listener = net::listen(ctx, host_and_port);
  if (!listener) return std::unexpected{listener.error()};
  if (!state().add_listener(std::move(*listener))) return std::unexpected{make_error_code(weft::errc::closed)};
  return {};
}

void server::serve(net::tcp_listener listener) { state().add_listener(std::move(listener)); }
void server::serve(net::unix_listener listener) { state().add_listener(std::move(listener)); }
void server::serve_connection(net::stream_conn connection) { state().add_connection(std::move(connection), false); }

net::address server::local_address() const { return state().first_address(); }
std::size_t server::connection_count() const { return state().connection_count(); }

result<void> server::shutdown(const context& ctx) {
  state().drain();
  const result<void> finished = state().wait(ctx);
  if (!finished) state().close();
  return finished;
}

void server::close() { state().close(); }
result<void> server::wait(const context& ctx) const { return state().wait(ctx); }

result<server> serve(const context& ctx, std::string_view host_and_port, const handler& respond,
                     server_options options) {
  server made{respond, std::move(options)};
  if (const result<void> listening = made.listen(ctx, host_and_port); !listening) {
    return std::unexpected{listening.error()};
  }
  return made;
}

result<server> serve(std::string_view host_and_port, const handler& respond, server_options options) {
  return serve({}, host_and_port, respond, std::move(options));
}

}  // namespace weft::http
