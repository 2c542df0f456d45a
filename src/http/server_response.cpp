// Turning what a handler writes into bytes for the wire.
#include "server_response.hpp"

#include <array>
#include <cstdio>

#include <weft/http/error.hpp>
#include <weft/http/status.hpp>

#include "framing.hpp"
#include "text.hpp"

namespace weft::http {
namespace {

constexpr std::size_t buffer_size = 16 << 10;

// strftime would name the days and months in the program's locale.
std::string date_line(std::time_t second) {
  static constexpr std::array days{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
  static constexpr std::array months{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  std::tm utc{};
  gmtime_r(&second, &utc);
  std::array<char, 96> line{};
  std::snprintf(line.data(), line.size(), "Date: %s, %02d %s %d %02d:%02d:%02d GMT\r\n",
                days[static_cast<std::size_t>(utc.tm_wday)], utc.tm_mday, months[static_cast<std::size_t>(utc.tm_mon)],
                utc.tm_year + 1900, utc.tm_hour, utc.tm_min, utc.tm_sec);
  return line.data();
}

}  // namespace

void server_response::begin(const message_head& asked, const server_request* in) {
  request_ = in;
  headers_.clear();
  trailers_.clear();
  body_.clear();
  wire_.clear();
  body_size_ = 0;
  sent_length_.reset();
  if (failure_) failure_.clear();
  status_ = 200;
  framing_ = framing::undecided;
  is_1_1_ = asked.minor_version != 0;
  is_for_head_ = std::string_view{asked.method} == "HEAD";
  may_owe_continue_ = in != nullptr && in->expects_continue();
  keeps_alive_ = in != nullptr && asked.keep_alive;
}

void server_response::replace(int status, std::string_view detail) {
  request_ = nullptr;
  headers_.clear();
  trailers_.clear();
  body_.clear();
  body_size_ = 0;
  failure_.clear();
  std::string text = std::to_string(status).append(" ").append(status_text(status));
  if (!detail.empty()) text.append(": ").append(detail);
  if (status == 503) headers_.add("Retry-After", "1");
  static_cast<void>(send_text(status, text + '\n'));
}

int server_response::status() const noexcept {
  if (is_head_sent() || request_ == nullptr) return status_;
  const std::error_code fault = request_->body_fault();
  return fault ? refusal_status(fault) : status_;
}

void server_response::set_status(int status) {
  if (status < 200 || status > 999) throw usage_error{"weft: a response's status must be from 200 to 999"};
  if (is_head_sent()) throw usage_error{"weft: the response's head has been sent; set the status before the body"};
  status_ = status;
}

void server_response::abort() noexcept { static_cast<void>(fail(std::make_error_code(std::errc::connection_aborted))); }

result<void> server_response::fail(std::error_code cause) noexcept {
  if (!failure_) failure_ = cause;
  return std::unexpected{failure_};
}

std::optional<std::uint64_t> server_response::declared_length() const noexcept {
  if (is_head_sent()) return sent_length_;
  const std::optional<std::string_view> text = headers_.find("Content-Length");
  return text ? parse_decimal(*text) : std::nullopt;
}

bool server_response::has_declared_length() const noexcept {
  if (failure_ == errc::length_mismatch) return false;
  return is_for_head_ || !status_allows_body() || declared_length().value_or(body_size_) == body_size_;
}

result<void> server_response::write_body(const context& ctx, const_buffer data) {
  if (const std::error_code error = failure_ ? failure_ : ctx.err()) return std::unexpected{error};
  if (data.empty()) return {};
  if (!status_allows_body()) return std::unexpected{make_error_code(errc::length_mismatch)};
  if (body_size_ + data.size() > declared_length().value_or(UINT64_MAX)) return fail(errc::length_mismatch);
  body_size_ += data.size();
  if (is_for_head_) {
    if (!is_head_sent() && body_size_ > buffer_size) return send_with(ctx, {});
    // Nothing more is sent, so only the end of the request's context could stop a handler that streams for ever.
    const std::error_code left = is_head_sent() ? request_->context().err() : std::error_code{};
    return left ? result<void>{std::unexpect, left} : result<void>{};
  }
  if (body_.size() + data.size() > buffer_size) return send_with(ctx, data);
  body_.append(reinterpret_cast<const char*>(data.data()), data.size());
  return {};
}

result<void> server_response::flush_body(const context& ctx) {
  if (const std::error_code error = failure_ ? failure_ : ctx.err()) return std::unexpected{error};
  return send_with(ctx, {});
}

result<void> server_response::send_with(const context& ctx, const_buffer data) {
  if (!is_head_sent()) {
    // The server's refusal takes this response's place.
    if (const std::error_code fault = request_->body_fault()) return fail(fault);
    if (body_size_ > declared_length().value_or(UINT64_MAX)) return fail(errc::length_mismatch);
    make_head(false);
  }
  frame_body(data.size());
  const result<void> sent =
      output_.send(ctx, wire_, data, framing_ == framing::chunks && !data.empty() ? line_end : "");
  wire_.clear();
  return sent ? sent : fail(sent.error());
}

// Moves the buffer to the wire, as the start of a chunk that has `more` bytes to come.
void server_response::frame_body(std::size_t more) {
  const bool is_chunk = framing_ == framing::chunks && body_.size() + more != 0;
  if (is_chunk) append_chunk_header(wire_, body_.size() + more);
  if (framing_ != framing::no_body) wire_ += body_;
  if (is_chunk && more == 0) wire_ += line_end;
  body_.clear();
}

std::string_view server_response::finish() {
  if (!is_head_sent()) make_head(true);
  frame_body(0);
  if (framing_ == framing::chunks) wire_.append(last_chunk).append(trailers_.text()).append(line_end);
  return wire_;
}

void server_response::make_head(bool is_body_complete) {
  bool has_date = false;
  bool has_type = false;
  bool has_framing = false;
  for (const field each : headers_) {
    has_date |= equal_ignoring_case(each.name, "Date");
    has_type |= equal_ignoring_case(each.name, "Content-Type");
    has_framing |= equal_ignoring_case(each.name, "Content-Length") || equal_ignoring_case(each.name, "Connection") ||
                   equal_ignoring_case(each.name, "Transfer-Encoding");
  }
  if (has_framing) {
    sent_length_ = declared_length();
    if (headers_.has_token("Connection", "close")) keeps_alive_ = false;
    for (const std::string_view name : {"Content-Length", "Connection", "Transfer-Encoding"}) headers_.erase(name);
  }
  // A client that was never told to send its body may do so or not, so what follows cannot be understood.
  if (may_owe_continue_ && output_.withdraw_continue()) keeps_alive_ = false;
  // Relaxed: a response that just misses it is followed by an idle connection, which the shutdown closes.
  if (is_draining_.load(std::memory_order_relaxed)) keeps_alive_ = false;

  append_status_line();
  wire_ += headers_.text();
  if (!has_type && status_allows_body() && (body_size_ != 0 || !is_body_complete)) {
    wire_ += "Content-Type: text/plain; charset=utf-8\r\n";
  }
  if (!has_date) append_date();
  append_framing(is_body_complete);
  if (!keeps_alive_) wire_ += "Connection: close\r\n";
  if (keeps_alive_ && !is_1_1_) wire_ += "Connection: keep-alive\r\n";
  wire_ += line_end;
}

void server_response::append_status_line() {
  if (std::exchange(line_status_, status_) != status_) {
    status_line_.assign("HTTP/1.1 ").append(std::to_string(status_)).append(" ");
    status_line_.append(status_text(status_)).append(line_end);
  }
  wire_ += status_line_;
}

void server_response::append_date() {
  const std::time_t second = std::time(nullptr);
  if (std::exchange(date_second_, second) != second) date_line_ = date_line(second);
  wire_ += date_line_;
}

void server_response::append_framing(bool is_body_complete) {
  const bool has_body = status_allows_body() && !is_for_head_;
  if (has_body && is_1_1_ && !trailers_.empty()) {
    framing_ = framing::chunks;
    wire_ += chunked_field;
    return;
  }
  // A handler that writes nothing for HEAD has not said how long the body of a GET would be.
  if (!sent_length_ && is_body_complete && status_allows_body() && (has_body || body_size_ != 0)) {
    sent_length_ = body_size_;
  }
  if (sent_length_ && status_ != 204) append_content_length(wire_, *sent_length_);
  if (!has_body) {
    framing_ = framing::no_body;
  } else if (sent_length_) {
    framing_ = framing::length;
  } else if (is_1_1_) {
    framing_ = framing::chunks;
    wire_ += chunked_field;
  } else {
    framing_ = framing::until_close;
    keeps_alive_ = false;
  }
}

}  // namespace weft::http
