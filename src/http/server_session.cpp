// Reading requests, calling the handler, and deciding what the client gets when something goes wrong.
#include "server_session.hpp"

#include <weft/http/error.hpp>
#include <weft/priority.hpp>

#include "server_connection.hpp"
#include "server_state.hpp"

namespace weft::http {

server_session::server_session(const server_state& server)
    : server_(server),
      output_(server.options.write_timeout),
      request_(server.options, reader_, output_),
      response_(output_, server.is_draining) {}

template <std::invocable Work>
sequel server_session::attached_to(const transport& stream, Work work) {
  stream_ = &stream;
  output_.attach(stream);
  sequel next = sequel::close;
  try {
    next = work();
  } catch (...) {
    // The watcher and the timer must not outlive the session.
    output_.reset();
    request_.end();
    static_cast<void>(output_.detach());
    throw;
  }
  reader_.discard(reader_.buffered().size());
  return output_.detach() ? next : sequel::close;
}

sequel server_session::serve(server_connection& connection) {
  return attached_to(connection.stream(), [&] {
    if (!await_request(connection)) return sequel::close;
    sequel next = sequel::idle;
    while (next == sequel::idle && has_input()) {
      connection.begin_request();
      next = serve_one();
      set_priority(priority::normal);
    }
    return next;
  });
}

sequel server_session::refuse(const transport& stream, std::error_code cause) {
  reader_.begin({});
  return attached_to(stream, [&] { return send_refusal(cause); });
}

bool server_session::await_request(server_connection& connection) {
  result<std::size_t> count = reader_.fill({}, *stream_);
  if (!count && count.error() == std::errc::timed_out && connection.extend_for_late_request()) {
    count = reader_.fill({}, *stream_);
  }
  return count.value_or(0) != 0;
}

// Some clients send an empty line after a body, which starts no request (RFC 9112, section 2.2). It may come in halves.
bool server_session::has_input() {
  while (reader_.buffered().starts_with('\r') || reader_.buffered().starts_with('\n')) reader_.discard(1);
  return !reader_.buffered().empty();
}

result<void> server_session::read_head() {
  const server_options& options = server_.options;
  reader_.begin({.header_bytes = options.max_header_bytes, .body_bytes = options.max_body_bytes});
  const result<bool> is_complete = reader_.parse_head();
  if (!is_complete) return std::unexpected{is_complete.error()};
  if (*is_complete) return {};
  if (const result<void> sent = output_.send({}); !sent) return sent;
  stream_->socket().set_read_deadline(options.header_timeout.after(now()));
  return reader_.read_head({}, *stream_);
}

sequel server_session::serve_one() {
  result<void> accepted = read_head();
  if (accepted) accepted = request_.begin(*stream_);
  if (!accepted) {
    const std::error_code cause = accepted.error();
    const bool is_connected = cause.category() == error_category() || cause == std::errc::timed_out;
    return is_connected ? send_refusal(cause) : sequel::close;
  }

  const time_point start = now();
  response_.begin(reader_.head(), &request_);
  const bool has_returned = call_handler();
  if (!request_.can_skip_body()) response_.close_afterwards();
  const std::error_code error = settle_response(has_returned);
  const std::string_view last_bytes = response_.failure() ? "" : response_.finish();
  report(&request_, now() - start, error);
  request_.end();

  if (response_.failure()) {
    // The responses before this one are whole.
    static_cast<void>(output_.send({}));
    output_.reset();
    return sequel::close;
  }
  const bool is_pipelined = response_.keeps_alive() && reader_.is_done() && has_input();
  if (!(is_pipelined ? output_.hold(last_bytes) : output_.send({}, last_bytes))) return sequel::close;
  if (response_.keeps_alive()) return request_.skip_body() ? sequel::idle : sequel::linger;
  // Unread input would turn the close into a reset, and close_notify may have to wait for room.
  const bool has_client_finished = !reader_.head().keep_alive && reader_.is_done() && !has_input() &&
                                   stream_->secure() == nullptr && !stream_->socket().is_readable();
  return has_client_finished ? sequel::close : sequel::linger;
}

bool server_session::call_handler() {
  try {
    server_.respond(request_, response_);
    return true;
  } catch (...) {
    // After the client's fault or its leaving, an exception is only how the handler stopped.
    if (!request_.body_fault() && !response_.failure()) log_request("the handler threw " + describe_exception());
    return false;
  }
}

std::error_code server_session::settle_response(bool has_returned) {
  const std::error_code fault = request_.body_fault();
  const std::error_code failure = response_.failure();
  if (fault && !response_.is_head_sent()) {
    response_.replace(refusal_status(fault), fault.message());
    return fault;
  }
  if (failure && failure != errc::length_mismatch) return failure;
  std::error_code error;
  if (failure || (has_returned && !response_.has_declared_length())) {
    error = errc::length_mismatch;
    log_request(error.message());
  }
  if (has_returned && !error && !fault) return {};
  if (response_.is_head_sent()) {
    response_.abort();
    return fault ? fault : response_.failure();
  }
  response_.replace(500, {});
  return error;
}

sequel server_session::send_refusal(std::error_code cause) {
  response_.begin(reader_.head(), nullptr);
  response_.replace(refusal_status(cause), cause.message());
  const std::string_view bytes = response_.finish();
  report(nullptr, {}, cause);
  return output_.send({}, bytes) ? sequel::linger : sequel::close;
}

void server_session::log_request(std::string_view event) const {
  constexpr std::size_t longest_shown = 200;
  std::string line{request_.method().substr(0, longest_shown)};
  line.append(" ").append(request_.raw_path().substr(0, longest_shown));
  server_.log(line.append(" from ").append(request_.remote_address().to_string()).append(": ").append(event));
}

void server_session::report(const request* in, std::chrono::nanoseconds duration, std::error_code error) const {
  server_.responses.count(in != nullptr ? in->route() : "", response_.status(), duration);
  if (!server_.options.observer) return;
  try {
    server_.options.observer({.request = in,
                              .remote_address = stream_->socket().remote_address(),
                              .status = response_.status(),
                              .body_size = response_.body_size(),
                              .duration = duration,
                              .error = error});
  } catch (...) {
    server_.log_exception("the observer threw ");
  }
}

}  // namespace weft::http
