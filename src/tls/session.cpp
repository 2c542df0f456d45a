// A connection's handshake, reads, writes and end.
#include "tls/session.hpp"

#include <sys/socket.h>

#include <algorithm>

#include <weft/timer.hpp>

namespace weft::tls::detail {
namespace {

// A reader waits with a small buffer, unless the last receive suggests that more is coming.
constexpr std::size_t least_receive = std::size_t{4} << 10U;
constexpr std::size_t most_receive = std::size_t{96} << 10U;
// The plain text behind one send. It is also what a peer that stops reading keeps in memory.
constexpr std::size_t batch_size = 4 * record_size;

using std::unexpected;

// Cuts a list of buffers into the pieces to encrypt: long parts as they are, short ones copied into a shared record.
class piece_cursor {
 public:
  explicit piece_cursor(std::span<const const_buffer> parts) noexcept : later_(parts) { advance(0); }

  [[nodiscard]] bool done() const noexcept { return current_.empty(); }

  // At most `limit` bytes, and valid until the next call.
  [[nodiscard]] const_buffer next(std::size_t limit) {
    if (later_.empty() || current_.size() >= record_size) return advance(limit);
    joined_ = {};
    std::size_t left = current_.size();
    for (auto part = later_.begin(); part != later_.end() && left < record_size; ++part) left += part->size();
    const std::size_t size = std::min({left, record_size, limit});
    joined_.reserve(size);
    while (joined_.size() != size) joined_.append(advance(size - joined_.size()));
    return joined_.bytes();
  }

 private:
  std::span<const std::byte> advance(std::size_t limit) noexcept {
    const std::span<const std::byte> passed = current_.first(std::min(limit, current_.size()));
    current_ = current_.subspan(passed.size());
    for (; current_.empty() && !later_.empty(); later_ = later_.subspan(1)) current_ = later_.front();
    return passed;
  }

  std::span<const std::byte> current_;
  std::span<const const_buffer> later_;
  byte_queue joined_;
};

}  // namespace

result<void> session::handshake(const context& ctx) {
  if (const std::error_code ended = ctx.err()) return unexpected{ended};
  if (established_) return {};
  if (const result<void> locked = handshake_turn_.lock(ctx); !locked) return locked;
  const turn held{handshake_turn_, std::adopt_lock};
  if (established_) return {};
  const result<void> outcome = exchange_flights(ctx);
  established_ = outcome.has_value();
  return outcome;
}

result<void> session::exchange_flights(const context& ctx) {
  for (;;) {
    bool done = false;
    {
      const std::lock_guard guard{lock_};
      done = engine_.shake_hands();
      if (engine_.failure()) {
        flush_without_waiting();  // the alert that tells the peer why
        return unexpected{engine_.failure()};
      }
    }
    if (const result<void> sent = flush(ctx); !sent || done) return sent;
    if (const result<void> received = receive(ctx); !received) return received;
  }
}

handshake_info session::info() {
  if (!established_) return {};
  const std::lock_guard guard{lock_};
  return engine_.info();
}

result<session::turn> session::take_turn(const context& ctx, mutex& which) {
  if (const result<void> shaken = handshake(ctx); !shaken) return unexpected{shaken.error()};
  if (!which.try_lock()) {
    if (const result<void> locked = which.lock(ctx); !locked) return unexpected{locked.error()};
  }
  return turn{which, std::adopt_lock};
}

result<void> session::receive(const context& ctx) {
  byte_queue arrived;
  const std::size_t room = receive_size_ >= least_receive ? most_receive : least_receive;
  const result<std::size_t> count = socket_.read(ctx, arrived.reserve(room));
  if (!count) return unexpected{count.error()};
  if (*count == 0) return unexpected{make_error_code(errc::truncated)};
  receive_size_ = *count;
  arrived.commit(*count);
  const std::lock_guard guard{lock_};
  engine_.input.append(std::move(arrived));
  return {};
}

result<std::size_t> session::read(const context& ctx, mutable_buffer buffer) {
  if (buffer.empty() || !socket_.is_open()) return socket_.read(ctx, {});
  const result<turn> held = take_turn(ctx, read_turn_);
  if (!held) return unexpected{held.error()};
  for (bool is_fresh = false;; is_fresh = true) {
    {
      const std::lock_guard guard{lock_};
      // The socket applies the deadline only to what it still holds.
      if (!is_fresh && engine_.has_input() && weft::detail::has_passed(weft::detail::to_nanos(read_deadline_.load()))) {
        return unexpected{std::make_error_code(std::errc::timed_out)};
      }
      const std::size_t count = engine_.decrypt(buffer);
      if (!write_unfinished_) flush_without_waiting();
      if (count != 0 || engine_.input_ended()) return count;
      if (engine_.failure()) return unexpected{engine_.failure()};
    }
    if (const result<void> received = receive(ctx); !received) return unexpected{received.error()};
  }
}

result<session::turn> session::begin_writing(const context& ctx) {
  result<turn> held = take_turn(ctx, write_turn_);
  if (!held) return held;
  // What is encrypted cannot be taken back, so first see whether the socket is closed or past its deadline.
  if (const result<void> usable = socket_.write(ctx, {}); !usable) return unexpected{usable.error()};
  return held;
}

result<void> session::encrypt(const context& ctx, const_buffer plain) {
  for (;;) {
    {
      const std::lock_guard guard{lock_};
      if (engine_.output_ended()) return unexpected{std::make_error_code(std::errc::broken_pipe)};
      write_unfinished_ = true;
      if (engine_.encrypt(plain)) return {};
      if (engine_.failure()) return unexpected{engine_.failure()};
    }
    // Rare: OpenSSL has a part of a late handshake message, and writes nothing until it has the rest. A reader that
    // holds the turn will bring it, but may keep the turn long after.
    const turn reading{read_turn_, std::try_to_lock};
    result<void> waited = reading ? receive(ctx) : sleep_for(ctx, std::chrono::milliseconds{1});
    if (waited) waited = socket_.write(ctx, {});
    if (!waited) return waited;
  }
}

result<void> session::write(const context& ctx, std::span<const const_buffer> parts, std::size_t& sent) {
  const result<turn> held = begin_writing(ctx);
  if (!held) return unexpected{held.error()};
  result<void> outcome = flush(ctx);
  for (piece_cursor cursor{parts}; outcome && !cursor.done(); outcome = flush(ctx)) {
    for (const std::size_t end = sent + batch_size; sent != end && !cursor.done();) {
      const const_buffer piece = cursor.next(end - sent);
      if (const result<void> taken = encrypt(ctx, piece); !taken) return taken;
      sent += piece.size();
    }
  }
  const std::lock_guard guard{lock_};
  if (outcome) write_unfinished_ = false;
  return outcome;
}

result<void> session::flush(const context& ctx) {
  std::unique_lock guard{lock_};
  if (engine_.output.empty()) return {};
  byte_queue leaving = std::move(engine_.output);
  sending_ = true;
  guard.unlock();

  std::size_t sent = 0;
  const result<void> outcome = socket_.write(ctx, leaving.bytes(), sent);
  leaving.drop(sent);

  guard.lock();
  sending_ = false;
  leaving.append(std::move(engine_.output));
  engine_.output = std::move(leaving);
  return outcome;
}

void session::flush_without_waiting() noexcept {
  if (sending_ || engine_.output.empty()) return;
  static_cast<void>(weft::detail::socket_access::io(socket_).control([this](int fd) {
    const ssize_t sent = send(fd, engine_.output.bytes().data(), engine_.output.size(), MSG_NOSIGNAL);
    if (sent > 0) engine_.output.drop(static_cast<std::size_t>(sent));
    return sent;
  }));
}

result<void> session::close_write(const context& ctx) {
  const result<turn> held = begin_writing(ctx);
  if (!held) return unexpected{held.error()};
  {
    const std::lock_guard guard{lock_};
    if (engine_.failure()) return unexpected{engine_.failure()};
    engine_.end_output();
  }
  return flush(ctx);
}

void session::close() noexcept {
  if (established_ && socket_.is_open()) {
    const std::lock_guard guard{lock_};
    // After a part of a write, close_notify would pass the part off as the whole.
    if (!write_unfinished_) {
      engine_.end_output();
      flush_without_waiting();
    }
  }
  socket_.close();
}

void session::set_read_deadline(time_point deadline) noexcept {
  read_deadline_ = deadline;
  socket_.set_read_deadline(deadline);
}

bool session::has_pending_input() noexcept {
  const std::lock_guard guard{lock_};
  return engine_.has_input();
}

}  // namespace weft::tls::detail
