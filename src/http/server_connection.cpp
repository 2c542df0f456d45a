// A connection's life: the handshake, being idle, being served, and lingering before the close.
#include "server_connection.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include <weft/http/error.hpp>

#include "server_state.hpp"

namespace weft::http {
namespace {

// A lingering connection is closed after this much silence, or this much time in all.
constexpr std::chrono::seconds linger_silence{1};
constexpr std::chrono::seconds longest_linger{10};

}  // namespace

template <server_connection::step Next>
void server_connection::run_when_readable() {
  net::go_when_readable(stream_.socket(), [this] { run(Next); });
}

void server_connection::start(std::list<server_connection>::iterator place) {
  place_ = place;
  if (stream_.secure() == nullptr && !is_admitted_) return go([this] { run(&server_connection::open); });
  become_idle();
  if (stream_.secure() != nullptr) return run_when_readable<&server_connection::open>();
  run_when_readable<&server_connection::serve>();
}

void server_connection::run(step next) noexcept {
  try {
    const sequel outcome = (this->*next)();
    if (outcome == sequel::idle) {
      become_idle();
      if (stream_.has_pending_input()) return go([this] { run(&server_connection::serve); });
      return run_when_readable<&server_connection::serve>();
    }
    if (outcome == sequel::linger && keep_lingering()) return run_when_readable<&server_connection::drop_input>();
  } catch (...) {
    server_.log_exception("a connection was dropped for ");
  }
  stream_.close();
  server_.remove(place_);
}

sequel server_connection::open() {
  if (stream_.secure() != nullptr) {
    const result<void> shaken = shake_hands();
    if (!shaken) return shaken.error() == tls::errc::not_tls ? refuse_plain_http() : sequel::close;
  }
  if (is_admitted_) return sequel::idle;
  begin_request();
  return server_session{server_}.refuse(stream_, errc::too_many_connections);
}

sequel server_connection::refuse_plain_http() {
  constexpr std::string_view refusal =
      "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: 36\r\nConnection: close\r\n\r\n"
      "This port speaks TLS; use https://.\n";
  return stream_.socket().write(refusal) ? sequel::linger : sequel::close;
}

result<void> server_connection::shake_hands() {
  {
    const std::lock_guard guard{mutex_};
    if (now() >= idle_deadline() && !stream_.socket().is_readable()) {
      return std::unexpected{std::make_error_code(std::errc::timed_out)};
    }
    is_idle_ = false;
  }
  stream_.socket().set_deadline(server_.options.header_timeout.after(now()));
  const result<void> shaken = stream_.secure()->handshake();
  // A client that only leaves, such as a load balancer's probe, is not worth a line.
  if (!shaken && shaken.error().category() == tls::error_category() && shaken.error() != tls::errc::truncated) {
    server_.log("TLS handshake with " + stream_.socket().remote_address().to_string() + ": " +
                shaken.error().message());
  }
  return shaken;
}

sequel server_connection::serve() {
  if (stream_.secure() != nullptr) {
    // What has come may be the start of a record, whose rest gets no longer than the rest of a head.
    const std::lock_guard guard{mutex_};
    stream_.socket().set_read_deadline(std::min(idle_deadline(), server_.options.header_timeout.after(now())));
  }
  std::unique_ptr<server_session> session = server_.sessions.take(server_);
  const sequel outcome = session->serve(*this);
  server_.sessions.give_back(std::move(session));
  return outcome;
}

time_point server_connection::idle_deadline() const noexcept {
  const server_options& options = server_.options;
  const time_point usual = (has_had_request_ ? options.idle_timeout : options.header_timeout).after(idle_since_);
  return server_.is_draining ? std::min(usual, options.drain_grace.after(idle_since_)) : usual;
}

void server_connection::become_idle() noexcept {
  const std::lock_guard guard{mutex_};
  // Empty lines, after which it is still idle, do not make it young again.
  if (!std::exchange(is_idle_, true)) idle_since_ = now();
  stream_.socket().set_read_deadline(idle_deadline());
}

void server_connection::begin_request() noexcept {
  const std::lock_guard guard{mutex_};
  is_idle_ = false;
  has_had_request_ = true;
}

bool server_connection::extend_for_late_request() noexcept {
  const std::lock_guard guard{mutex_};
  if (!stream_.socket().is_readable()) return false;
  is_idle_ = false;
  stream_.socket().set_read_deadline(server_.options.header_timeout.after(now()));
  return true;
}

void server_connection::drain() noexcept {
  const std::lock_guard guard{mutex_};
  if (is_idle_) stream_.socket().set_read_deadline(idle_deadline());
}

void server_connection::cut() noexcept {
  const std::lock_guard guard{mutex_};
  if (!is_idle_) static_cast<void>(stream_.socket().reset_on_close());
  stream_.socket().close();
}

bool server_connection::keep_lingering() {
  if (linger_end_ == time_point{}) {
    if (stream_.secure() != nullptr) static_cast<void>(stream_.secure()->close_write());
    if (!stream_.socket().close_write()) return false;
    linger_end_ = now() + longest_linger;
  }
  stream_.socket().set_read_deadline(std::min(linger_end_, now() + linger_silence));
  return true;
}

sequel server_connection::drop_input() {
  std::array<char, 32 << 10> dropped;
  return stream_.socket().read(dropped).value_or(0) != 0 ? sequel::linger : sequel::close;
}

}  // namespace weft::http
