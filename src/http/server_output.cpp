// Batching responses, and writing them within the time-out.
#include "server_output.hpp"

#include <algorithm>
#include <mutex>

namespace weft::http {
namespace {

constexpr std::size_t most_held = 16 << 10;
constexpr std::chrono::milliseconds longest_hold{1};
constexpr std::size_t slice_size = 256 << 10;  // each gets the whole time-out

}  // namespace

bool server_output::detach() noexcept {
  const bool is_sent = send({}).has_value();
  if (std::exchange(has_set_timer_, false)) {
    if (std::exchange(timer_, {}).stop()) timer_calls_.done();
    timer_calls_.wait();
    is_timer_set_ = false;
  }
  if (!is_sent) failure_.clear();
  is_continue_due_ = false;
  return is_sent;
}

void server_output::expect_continue() noexcept {
  const std::lock_guard guard{continue_mutex_};
  is_continue_due_ = true;
}

result<void> server_output::send_continue_if_due() {
  const std::lock_guard guard{continue_mutex_};
  if (!std::exchange(is_continue_due_, false)) return {};
  return send({}, "HTTP/1.1 100 Continue\r\n\r\n");
}

bool server_output::withdraw_continue() noexcept {
  const std::lock_guard guard{continue_mutex_};
  return std::exchange(is_continue_due_, false);
}

result<void> server_output::send(const context& ctx, std::string_view before, const_buffer data,
                                 std::string_view after) {
  const std::lock_guard guard{mutex_};
  return write(ctx, before, data, after);
}

result<void> server_output::hold(std::string_view response) {
  const std::lock_guard guard{mutex_};
  if (failure_ || held_.size() + response.size() > most_held) return write({}, response, {}, {});
  held_ += response;
  if (is_timer_set_) return {};
  timer_ = after_func(longest_hold, [this] {
    {
      const std::lock_guard timer_guard{mutex_};
      is_timer_set_ = false;
      static_cast<void>(write({}, {}, {}, {}));
    }
    timer_calls_.done();
  });
  timer_calls_.add();
  is_timer_set_ = has_set_timer_ = true;
  return {};
}

void server_output::reset() noexcept {
  const std::lock_guard guard{mutex_};
  fail(std::make_error_code(std::errc::connection_aborted));
}

void server_output::fail(std::error_code cause) noexcept {
  if (failure_) return;
  failure_ = cause;
  held_.clear();
  static_cast<void>(stream_->socket().reset_on_close());
  stream_->socket().close();
}

result<void> server_output::write(const context& ctx, std::string_view before, const_buffer data,
                                  std::string_view after) {
  if (failure_) return std::unexpected{failure_};
  std::span<const std::byte> rest = data;
  while (!held_.empty() || !before.empty() || !rest.empty()) {
    const const_buffer slice{rest.data(), std::min(rest.size(), slice_size)};
    rest = rest.subspan(slice.size());
    const std::string_view last = rest.empty() ? after : "";
    stream_->socket().set_write_deadline(write_timeout_.after(now()));
    const result<void> sent = held_.empty() && slice.empty()
                                  ? stream_->write(ctx, before)
                                  : stream_->write_vectored(ctx, {held_, before, slice, last});
    if (!sent) {
      fail(sent.error());
      return sent;
    }
    held_.clear();
    before = {};
  }
  return {};
}

}  // namespace weft::http
