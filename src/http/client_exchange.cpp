// The steps of one request on one connection, the retry on a stale one, and what becomes of the connection.
#include "client_exchange.hpp"

#include <weft/select.hpp>

namespace weft::http {
namespace {

// They take no memory, but an endless run of them would take all of the header time-out.
constexpr int most_interim_responses = 100;

}  // namespace

result<void> client_exchange::perform(bool& sent) {
  result<connection_pool::lease> acquired = pool_->acquire(ctx_, message.where);
  if (!acquired) return std::unexpected{acquired.error()};
  connection_pool::lease& lease = lease_.emplace(std::move(*acquired));
  if (const std::error_code ended = ctx_.err()) {
    lease.recycle();
    return fail(ended);
  }
  failure_.clear();
  sent = true;
  result<void> outcome = attempt();
  if (!outcome && is_stale(outcome.error()) && message.is_repeatable()) {
    upload_.reset();
    outcome = lease.connect(ctx_, message.where, pool_->options().connect_timeout.after(now()));
    if (outcome) outcome = attempt();
  }
  if (!outcome) return fail(outcome.error());

  // A copy, so that the parser keeps its storage for the next response.
  head = lease->reader.head();
  may_reuse_ &= head.keep_alive && head.status != 101 && !message.request.headers.has_token("Connection", "close");
  if (upload_) upload_->answered(head.status);
  if (lease->reader.is_done()) conclude();
  return {};
}

result<void> client_exchange::attempt() {
  const client_options& options = pool_->options();
  const transport& wire = (*lease_)->wire;
  const client_request& request = message.request;
  has_answer_ = false;
  may_reuse_ = true;
  const bool is_simple = request.stream == nullptr && request.body.size() <= upload_piece;
  if (message.body_size() != 0 && (!is_simple || request.headers.contains("Expect"))) {
    upload_.emplace(ctx_, message, wire, options);
    return read_final_head();
  }

  wire.socket().set_write_deadline(options.stall_timeout.after(now()));
  const std::string text = message.head();
  const result<void> written =
      request.body.empty() ? wire.write(ctx_, text) : wire.write_vectored(ctx_, {text, request.body});
  // A server that has reset the connection may have said why.
  if (!written && !wire.socket().is_readable()) return written;
  may_reuse_ = written.has_value();
  wire.socket().set_read_deadline(options.header_timeout.after(now()));
  return read_final_head();
}

result<void> client_exchange::read_final_head() {
  message_reader& reader = (*lease_)->reader;
  for (int count = 0; count <= most_interim_responses; ++count) {
    reader.begin({.header_bytes = pool_->options().max_header_bytes}, message.request.method == "HEAD");
    if (const result<void> read = reader.read_head(ctx_, (*lease_)->wire); !read) return read;
    const int status = reader.head().status;
    if (status >= 200 || status == 101) return {};
    has_answer_ = true;
    if (status == 100 && upload_) upload_->proceed();
  }
  return std::unexpected{make_error_code(errc::too_many_interim_responses)};
}

bool client_exchange::is_stale(std::error_code error) const noexcept {
  if (!lease_->is_reused() || has_answer_ || (*lease_)->reader.has_started()) return false;
  return error == errc::end_of_stream || error == tls::errc::truncated || error == std::errc::connection_reset ||
         error == std::errc::broken_pipe;
}

result<std::size_t> client_exchange::read_some(const context& ctx, mutable_buffer buffer) {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  if (failure_) return std::unexpected{failure_};
  if (!lease_) return 0;
  if (const std::error_code ended = ctx_.err()) return fail(ended);

  message_reader& reader = (*lease_)->reader;
  result<std::size_t> count = reader.parse_body(buffer);
  if (count == 0 && !reader.is_done()) count = await_body(ctx, buffer);
  if (count) {
    if (reader.is_done()) conclude();
    return count;
  }
  if (const std::error_code ended = ctx_.err()) return fail(ended);
  // When only this call's context has ended, the body can still be read.
  if (count.error() == ctx.err()) return count;
  return fail(count.error() == tls::errc::truncated ? errc::truncated : count.error());
}

result<std::size_t> client_exchange::await_body(const context& ctx, mutable_buffer buffer) {
  const connection_pool::lease& lease = *lease_;
  lease->wire.socket().set_read_deadline(pool_->options().stall_timeout.after(now()));
  if (ctx == context{} || ctx == ctx_) return lease->reader.read_body(ctx_, lease->wire, buffer);
  if (ctx_ == context{}) return lease->reader.read_body(ctx, lease->wire, buffer);
  const context either = with_cancel(ctx);
  const future<void> link = async([whole = ctx_, either] {
    select(on_done(whole), on_done(either));
    either.cancel();
  });
  result<std::size_t> count = lease->reader.read_body(either, lease->wire, buffer);
  either.cancel();
  link.wait();
  return count;
}

void client_exchange::conclude() {
  const message_reader& reader = (*lease_)->reader;
  head.trailers = reader.head().trailers;
  if (upload_ && !upload_->finish()) may_reuse_ = false;
  upload_.reset();
  if (may_reuse_ && reader.buffered().empty()) lease_->recycle();
  lease_.reset();
}

std::unexpected<std::error_code> client_exchange::fail(std::error_code error) {
  failure_ = error;
  if (upload_) failure_ = upload_->explain(error);
  upload_.reset();
  lease_.reset();
  return std::unexpected{failure_};
}

void client_exchange::close() {
  if (lease_ && !failure_) {
    message_reader& reader = (*lease_)->reader;
    if (reader.drop_buffered_body() && reader.is_done()) conclude();
  }
  upload_.reset();
  lease_.reset();
  failure_ = weft::errc::closed;
}

}  // namespace weft::http
