// Checking a request's head (RFC 9112, section 3), reading its body, and watching for its client to leave.
#include "server_request.hpp"

#include <array>
#include <mutex>

#include <weft/http/error.hpp>

#include "text.hpp"

namespace weft::http {
namespace {

// Reading more of a body that no handler wants would cost more than a new connection.
constexpr std::uint64_t most_skipped = 256 << 10;

constexpr character_set host_characters{"-._~%!$&'()*+,;=:[]"};

std::unexpected<std::error_code> refuse(errc why) noexcept { return std::unexpected{make_error_code(why)}; }

}  // namespace

int refusal_status(std::error_code cause) noexcept {
  if (cause == std::errc::timed_out) return 408;
  if (cause == errc::body_too_large) return 413;
  if (cause == errc::unsupported_expectation) return 417;
  if (cause == errc::header_too_large) return 431;
  if (cause == errc::unsupported_encoding) return 501;
  if (cause == errc::too_many_connections) return 503;
  if (cause == errc::unsupported_version) return 505;
  return 400;
}

result<void> server_request::begin(const transport& stream) {
  message_head& head = reader_.head();
  stream_ = &stream;
  method_ = head.method;
  version_ = head.minor_version == 0 ? "HTTP/1.0" : "HTTP/1.1";
  headers_ = &head.fields;
  route_ = {};
  has_body_fault_.store(false, std::memory_order_relaxed);  // relaxed: no other goroutine has the request yet
  if (const result<void> taken = take_fields(); !taken) return taken;
  if (const result<void> taken = take_target(); !taken) return taken;
  host_ = host_text_;
  if (expects_continue_) output_.expect_continue();
  return {};
}

result<void> server_request::take_fields() {
  const bool is_1_1 = reader_.head().minor_version != 0;
  bool has_host = false;
  host_text_.clear();
  expects_continue_ = false;
  for (const field each : *headers_) {
    if (equal_ignoring_case(each.name, "Host")) {
      if (std::exchange(has_host, true) || !host_characters.has_all(each.value)) return refuse(errc::bad_host);
      host_text_ += each.value;
    } else if (is_1_1 && equal_ignoring_case(each.name, "Expect")) {
      if (!equal_ignoring_case(each.value, "100-continue")) return refuse(errc::unsupported_expectation);
      expects_continue_ = !reader_.is_done();
    }
  }
  if (is_1_1 && !has_host) return refuse(errc::bad_host);
  return {};
}

result<void> server_request::take_target() {
  std::string& target = reader_.head().target;
  if (!target.starts_with('/') && !(target == "*" && method_ == "OPTIONS")) {
    // A whole URL, whose host stands in for the Host field.
    const std::size_t scheme_end = target.find("://");
    const std::string_view scheme = std::string_view{target}.substr(0, scheme_end);
    if (scheme_end == std::string::npos ||
        !(equal_ignoring_case(scheme, "http") || equal_ignoring_case(scheme, "https"))) {
      return refuse(errc::bad_target);
    }
    const std::size_t host_end = std::min(target.find_first_of("/?", scheme_end + 3), target.size());
    host_text_.assign(target, scheme_end + 3, host_end - scheme_end - 3);
    if (host_text_.empty() || !host_characters.has_all(host_text_)) return refuse(errc::bad_target);
    target.erase(0, host_end);
    if (!target.starts_with('/')) target.insert(target.begin(), '/');
  }
  raw_query_ = target_ = target;
  path_ = raw_path_ = take_until(raw_query_, '?');
  if (raw_path_.contains('%')) {
    std::optional<std::string> decoded = percent_decode(raw_path_);
    // A null byte would cut the path short in any call of the system's.
    if (!decoded || decoded->contains('\0')) return refuse(errc::bad_target);
    path_ = decoded_path_ = std::move(*decoded);
  }
  return {};
}

void server_request::end() noexcept {
  query_.reset();
  current_context_.reset();
  if (!own_context_) return;
  own_context_->cancel();
  watcher_.wait();
  own_context_.reset();
}

const query& server_request::query() const {
  const std::lock_guard guard{mutex_};
  if (!query_) query_ = http::query::parse(raw_query_);
  return *query_;
}

context server_request::context() const {
  const std::lock_guard guard{mutex_};
  if (!current_context_) {
    current_context_ = own_context_ = with_cancel(options_.base_context);
    watcher_.go([&socket = stream_->socket(), own = *own_context_] {
      const result<void> left = socket.wait_for_hangup(own);
      if (left || !own.err()) own.cancel();
    });
  }
  return *current_context_;
}

void server_request::set_context(weft::context child) {
  const std::lock_guard guard{mutex_};
  current_context_ = std::move(child);
}

void server_request::note_body_fault(std::error_code cause) noexcept {
  body_fault_ = cause;
  has_body_fault_.store(true, std::memory_order_release);  // pairs with body_fault()
}

std::error_code server_request::body_fault() const noexcept {
  // Acquire: pairs with note_body_fault(), and sees the error.
  return has_body_fault_.load(std::memory_order_acquire) ? body_fault_ : std::error_code{};
}

result<std::size_t> server_request::read_some(const weft::context& ctx, mutable_buffer buffer) {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  if (const std::error_code fault = body_fault()) return std::unexpected{fault};
  if (reader_.is_done() || buffer.empty()) return 0;
  if (expects_continue_) {
    if (const result<void> sent = output_.send_continue_if_due(); !sent) return std::unexpected{sent.error()};
  }
  result<std::size_t> count = reader_.parse_body(buffer);
  if (count == 0 && !reader_.is_done()) {
    stream_->socket().set_read_deadline(options_.body_timeout.after(now()));
    count = reader_.read_body(ctx, *stream_, buffer);
  }
  if (!count && count.error() != ctx.err()) note_body_fault(count.error());
  return count;
}

bool server_request::can_skip_body() {
  if (body_fault()) return false;
  if (reader_.is_done()) return true;
  if (const result<void> dropped = reader_.drop_buffered_body(); !dropped) {
    note_body_fault(dropped.error());
    return false;
  }
  return reader_.is_done() || (size().has_value() && reader_.plain_bytes() <= most_skipped);
}

bool server_request::skip_body() {
  if (reader_.is_done()) return true;
  // One time-out for all of it, since no handler is there to give up on a slow client.
  stream_->socket().set_read_deadline(options_.body_timeout.after(now()));
  std::array<char, 1024> dropped;
  while (!reader_.is_done()) {
    if (!reader_.read_body({}, *stream_, dropped)) return false;
  }
  return true;
}

}  // namespace weft::http
