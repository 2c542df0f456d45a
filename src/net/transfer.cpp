// Moving bytes through a pollable: reading, and the three ways of writing everything.
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <weft/detail/pollable.hpp>

#include "net/race.hpp"
#include "os/log.hpp"

namespace weft::detail {
namespace {

// For the calls that have no MSG_NOSIGNAL. Blocks SIGPIPE on this thread meanwhile, and discards the one that the
// call raised. One that was pending before is the program's, and stays.
template <std::invocable Call>
ssize_t without_sigpipe(std::size_t asked, Call call) noexcept {
  sigset_t sigpipe;
  sigemptyset(&sigpipe);
  sigaddset(&sigpipe, SIGPIPE);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &sigpipe, &before);
  const bool was_blocked = sigismember(&before, SIGPIPE) == 1;
  sigset_t pending;
  const bool was_pending = was_blocked && sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;

  const ssize_t outcome = call();
  const os::errno_keeper keeper;
  // A call that has sent a part reports that, and raises the signal all the same.
  const bool may_have_raised = outcome < 0 ? errno == EPIPE : static_cast<std::size_t>(outcome) < asked;
  if (may_have_raised && !was_pending) {
    constexpr timespec no_wait{};
    sigtimedwait(&sigpipe, nullptr, &no_wait);
  }
  if (!was_blocked) pthread_sigmask(SIG_UNBLOCK, &sigpipe, nullptr);
  return outcome;
}

// Repeats `call` in one turn until `sent` reaches `total`, or it sends nothing.
template <system_call Call>
result<void> send_all(io_turn& turn, const context& ctx, std::size_t total, std::size_t& sent, Call call) noexcept {
  net::before_sending();
  sent = 0;
  for (;;) {
    const result<std::size_t> count = turn.retry(ctx, [&](int fd) { return total == 0 ? 0 : call(fd); });
    if (!count) return std::unexpected{count.error()};
    sent += *count;
    if (sent == total || *count == 0) return {};
  }
}

// The unsent rest of a list of buffers.
class gather_cursor {
 public:
  explicit gather_cursor(std::span<const const_buffer> parts) noexcept : parts_(parts) {}

  // As many of the parts as fit in one call, less their first `sent` bytes. Valid until the next call.
  [[nodiscard]] std::span<iovec> after(std::size_t sent) noexcept {
    while (sent - passed_ >= parts_.front().size()) {
      passed_ += parts_.front().size();
      parts_ = parts_.subspan(1);
    }
    const std::size_t count = std::min(parts_.size(), batch_.size());
    for (std::size_t i = 0; i != count; ++i) {
      const std::span<const std::byte> rest = parts_[i].subspan(i == 0 ? sent - passed_ : 0);
      batch_[i] = {.iov_base = const_cast<std::byte*>(rest.data()), .iov_len = rest.size()};
    }
    return {batch_.data(), count};
  }

 private:
  std::span<const const_buffer> parts_;
  std::size_t passed_ = 0;  // the bytes before parts_
  std::array<iovec, 64> batch_;
};

}  // namespace

result<std::size_t> pollable::read(const context& ctx, mutable_buffer buffer) const noexcept {
  if (buffer.empty()) {
    if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
    if (native_handle() < 0) return std::unexpected{make_error_code(errc::closed)};
    return 0;
  }
  io_turn turn{*this, direction::read};
  const result<std::size_t> count = turn.retry(ctx, [&](int fd) {
    return turn.kind() == descriptor_kind::other ? ::read(fd, buffer.data(), buffer.size())
                                                 : recv(fd, buffer.data(), buffer.size(), 0);
  });
  if (!count) return count;
  if (*count != 0 && *count < buffer.size()) turn.note_short_read();
  net::after_receiving();
  return count;
}

result<void> pollable::write(const context& ctx, const_buffer data, std::size_t& sent) const noexcept {
  io_turn turn{*this, direction::write};
  return send_all(turn, ctx, data.size(), sent, [&](int fd) {
    const std::span<const std::byte> rest = data.subspan(sent);
    if (turn.kind() != descriptor_kind::other) return send(fd, rest.data(), rest.size(), MSG_NOSIGNAL);
    return without_sigpipe(rest.size(), [&] { return ::write(fd, rest.data(), rest.size()); });
  });
}

result<void> pollable::write_vectored(const context& ctx, std::span<const const_buffer> parts,
                                      std::size_t& sent) const noexcept {
  std::size_t total = 0;
  for (const const_buffer& part : parts) total += part.size();
  gather_cursor cursor{parts};
  io_turn turn{*this, direction::write};
  return send_all(turn, ctx, total, sent, [&](int fd) {
    const std::span<iovec> batch = cursor.after(sent);
    if (turn.kind() == descriptor_kind::other) {
      return without_sigpipe(total - sent, [&] { return writev(fd, batch.data(), static_cast<int>(batch.size())); });
    }
    msghdr message{};
    message.msg_iov = batch.data();
    message.msg_iovlen = batch.size();
    return sendmsg(fd, &message, MSG_NOSIGNAL);
  });
}

result<void> pollable::send_file(const context& ctx, int file, std::uint64_t offset, std::size_t count,
                                 std::size_t& sent) const noexcept {
  // The kernel refuses a count that would carry the position past its range.
  constexpr std::size_t largest_piece = std::size_t{1} << 30U;
  io_turn turn{*this, direction::write};
  return send_all(turn, ctx, count, sent, [&](int fd) {
    auto position = static_cast<off_t>(offset + sent);
    const std::size_t piece = std::min(count - sent, largest_piece);
    return without_sigpipe(piece, [&] { return sendfile(fd, file, &position, piece); });
  });
}

}  // namespace weft::detail
