// The public handles: connections, dialling and listening.
//
// A call that waits or wakes takes its own share of the session, since another goroutine may destroy the handle.
#include <weft/tls/conn.hpp>

#include <weft/tls/listener.hpp>

#include "os/immortal.hpp"
#include "os/text.hpp"
#include "tls/session.hpp"

namespace weft::tls {
namespace {

using detail::session;

template <std::invocable<session&> Call>
// NOLINTNEXTLINE(performance-unnecessary-value-param): the copy is the share
std::invoke_result_t<Call, session&> with_share(std::shared_ptr<session> share, const context& ctx, Call call) {
  if (share) return call(*share);
  const std::error_code ended = ctx.err();
  return std::unexpected{ended ? ended : make_error_code(weft::errc::closed)};
}

constinit const os::immortal<net::stream_conn> closed_socket{};

}  // namespace

conn& conn::operator=(conn&& other) noexcept {
  conn old{std::move(other)};
  session_.swap(old.session_);
  return *this;
}

conn conn::client(net::stream_conn socket, std::string_view host, const client_config& config) {
  conn made;
  made.session_ = std::make_shared<session>(std::move(socket), detail::access::of(config), os::trimmed(host));
  return made;
}

conn conn::server(net::stream_conn socket, const server_config& config) {
  conn made;
  made.session_ = std::make_shared<session>(std::move(socket), detail::access::of(config), std::nullopt);
  return made;
}

result<void> conn::handshake(const context& ctx) const {
  return with_share(session_, ctx, [&](session& shared) { return shared.handshake(ctx); });
}

handshake_info conn::info() const { return session_ ? session_->info() : handshake_info{}; }

result<std::size_t> conn::read(const context& ctx, mutable_buffer buffer) const {
  return with_share(session_, ctx, [&](session& shared) { return shared.read(ctx, buffer); });
}

result<void> conn::write_vectored(const context& ctx, std::span<const const_buffer> parts, std::size_t& sent) const {
  sent = 0;
  return with_share(session_, ctx, [&](session& shared) { return shared.write(ctx, parts, sent); });
}

result<void> conn::close_write(const context& ctx) const {
  return with_share(session_, ctx, [&](session& shared) { return shared.close_write(ctx); });
}

void conn::close() const noexcept {
  if (const std::shared_ptr<session> share = session_) share->close();
}

void conn::limit_reads(weft::detail::nanos deadline) const noexcept {
  if (session_) session_->set_read_deadline(time_point{std::chrono::nanoseconds{deadline}});
}

bool conn::has_pending_input() const noexcept { return session_ && session_->has_pending_input(); }

const net::stream_conn& conn::socket() const noexcept { return session_ ? session_->socket() : closed_socket.instance; }

result<conn> dial(const context& ctx, std::string_view host_and_port, const client_config& config) {
  result<net::tcp_conn> socket = net::dial(ctx, host_and_port);
  if (!socket) return std::unexpected{socket.error()};
  const std::string_view host = os::trimmed(host_and_port.substr(0, host_and_port.rfind(':')));
  conn made = conn::client(std::move(*socket), host.empty() ? "localhost" : host, config);
  if (const result<void> shaken = made.handshake(ctx); !shaken) return std::unexpected{shaken.error()};
  return made;
}

result<conn> listener::accept(const context& ctx) const {
  const server_config config = config_;
  result<net::tcp_conn> accepted = socket_.accept(ctx);
  if (!accepted) return std::unexpected{accepted.error()};
  return conn::server(std::move(*accepted), config);
}

result<listener> listen(const context& ctx, std::string_view host_and_port, server_config config,
                        const net::listen_options& options) {
  result<net::tcp_listener> socket = net::listen(ctx, host_and_port, options);
  if (!socket) return std::unexpected{socket.error()};
  return listener{std::move(*socket), std::move(config)};
}

}  // namespace weft::tls
