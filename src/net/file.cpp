// Files. What epoll accepts is a pollable; the rest is a disk_file, which makes blocking system calls.
//
// Passing the processor on costs a thread's wake-up, many times the price of a cached read. So it is done ahead of a
// call only when that is known to block. A call that blocks unexpectedly loses its processor to the monitor.
#include <weft/file.hpp>

#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <optional>

#include <weft/thread.hpp>

#include "net/file_descriptor.hpp"
#include "net/uring.hpp"
#include "os/log.hpp"

namespace weft {
namespace detail {

// Invariant: the descriptor is closed by whoever brings users_ to zero. Being open counts as one user.
class disk_file {
 public:
  // Empty for the file's own position.
  using position = std::optional<std::uint64_t>;

  disk_file(file_descriptor owned, int flags) noexcept
      : number_(owned.release()),
        reads_block_((flags & O_DIRECT) != 0),
        writes_block_((flags & (O_DIRECT | O_DSYNC)) != 0) {}
  disk_file(const disk_file&) = delete;
  disk_file& operator=(const disk_file&) = delete;
  ~disk_file() { static_cast<void>(close()); }

  // Makes `call`, again if a signal interrupts it, while the number cannot be released.
  template <system_call Call>
  result<std::size_t> use(const context& ctx, Call call) noexcept {
    if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
    if (!enter()) return std::unexpected{make_error_code(errc::closed)};
    const os::errno_keeper keeper;
    const ssize_t outcome = TEMP_FAILURE_RETRY(call(number_));
    const int cause = errno;
    static_cast<void>(leave());
    if (outcome < 0) return system_failure(cause);
    return static_cast<std::size_t>(outcome);
  }

  result<std::size_t> read(const context& ctx, iovec space, position at) noexcept {
    if (at > INT64_MAX) return system_failure(EINVAL);
    return use(ctx, [&](int number) {
      const auto read_with = [&](int flags) { return preadv2(number, &space, 1, offset_of(at), flags); };
      if (!reads_block_) {
        // Relaxed: a hint. File systems that cannot tell what is cached are mostly those that are all in memory.
        if (refuses_nowait_.load(std::memory_order_relaxed)) return read_with(0);
        const ssize_t cached = read_with(RWF_NOWAIT);
        if (cached > 0) return cached;
        // Linux 5.9 and 5.10 may give 0 before the end of the file.
        if (cached == 0) return read_with(0);
        if (errno != EAGAIN) {
          refuses_nowait_.store(true, std::memory_order_relaxed);
          return read_with(0);
        }
      }
      return net::read_uncached(number, space, offset_of(at));
    });
  }

  result<void> write(const context& ctx, const_buffer data, position at, std::size_t& written) noexcept {
    if (at > INT64_MAX) return system_failure(EINVAL);
    do {
      const iovec rest{const_cast<std::byte*>(data.data()) + written, data.size() - written};
      const result<std::size_t> count = use(ctx, [&](int number) {
        const auto write_rest = [&] { return pwritev2(number, &rest, 1, offset_of(at), 0); };
        return writes_block_ ? blocking(write_rest) : write_rest();
      });
      if (!count) return std::unexpected{count.error()};
      if (*count == 0 && rest.iov_len != 0) return system_failure(EIO);
      written += *count;
      if (at) *at += *count;
    } while (written < data.size());
    return {};
  }

  result<void> close() noexcept { return closed_.exchange(true) ? result<void>{} : leave(); }
  [[nodiscard]] int number() const noexcept { return closed_ ? -1 : number_; }

 private:
  static off_t offset_of(position at) noexcept { return at ? static_cast<off_t>(*at) : -1; }

  bool enter() noexcept {
    for (unsigned users = users_; users != 0 && !closed_;) {
      if (users_.compare_exchange_weak(users, users + 1)) return true;
    }
    return false;
  }

  result<void> leave() noexcept {
    if (--users_ != 0) return {};
    const os::errno_keeper keeper;
    if (::close(number_) != 0 && errno != EINTR) return system_failure(errno);
    return {};
  }

  const int number_;
  const bool reads_block_;
  const bool writes_block_;
  std::atomic<bool> refuses_nowait_{false};
  std::atomic<bool> closed_{false};
  std::atomic<unsigned> users_{1};
};

void delete_disk_file::operator()(disk_file* held) const noexcept { delete held; }

}  // namespace detail

namespace {

using detail::system_failure;

// What a call that needs a disk says about any other file.
std::unexpected<std::error_code> refusal(const file& target, int code) noexcept {
  return target.is_open() ? system_failure(code) : std::unexpected{make_error_code(errc::closed)};
}

}  // namespace

result<file> file::open(const std::string& path, int flags, mode_t mode) {
  if (path.contains('\0')) return system_failure(EINVAL);
  const os::errno_keeper keeper;
  const auto opened = static_cast<int>(TEMP_FAILURE_RETRY(::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode)));
  if (opened < 0) return system_failure(errno);
  return adopt(opened);
}

result<file> file::adopt(int fd) {
  const os::errno_keeper keeper;
  detail::file_descriptor owned{fd};
  struct stat status{};
  if (fstat(fd, &status) != 0) return system_failure(errno);
  file made;
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISBLK(status.st_mode)) {
    // Only epoll knows which devices it takes, and a refusal closes the descriptor: so it is asked with a duplicate.
    const bool is_device = S_ISCHR(status.st_mode);
    const int offered = is_device ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : owned.release();
    if (offered < 0) return system_failure(errno);
    result<detail::pollable> stream = detail::pollable::adopt(offered);
    if (stream && is_device) stream = detail::pollable::adopt(owned.release());
    if (stream) {
      made.stream_ = std::move(*stream);
      return made;
    }
    if (!is_device || stream.error() != std::errc::operation_not_permitted) return std::unexpected{stream.error()};
  }
  fcntl(fd, F_SETFD, FD_CLOEXEC);
  made.disk_.reset(new detail::disk_file{std::move(owned), fcntl(fd, F_GETFL)});
  return made;
}

result<std::size_t> file::read(const context& ctx, mutable_buffer buffer) const noexcept {
  return disk_ ? disk_->read(ctx, {buffer.data(), buffer.size()}, std::nullopt) : stream_.read(ctx, buffer);
}

result<void> file::write(const context& ctx, const_buffer data, std::size_t& written) const noexcept {
  written = 0;
  return disk_ ? disk_->write(ctx, data, std::nullopt, written) : stream_.write(ctx, data, written);
}

result<std::size_t> file::read_at(const context& ctx, mutable_buffer buffer, std::uint64_t offset) const noexcept {
  if (!disk_) return refusal(*this, ESPIPE);
  for (std::size_t filled = 0;;) {
    result<std::size_t> count = disk_->read(ctx, {buffer.data() + filled, buffer.size() - filled}, offset + filled);
    if (!count) return count;
    filled += *count;
    if (*count == 0 || filled == buffer.size()) return filled;
  }
}

result<void> file::write_at(const context& ctx, const_buffer data, std::uint64_t offset) const noexcept {
  if (!disk_) return refusal(*this, ESPIPE);
  std::size_t written = 0;
  return disk_->write(ctx, data, offset, written);
}

result<std::uint64_t> file::seek(std::int64_t offset, int whence) const noexcept {
  if (!disk_) return refusal(*this, ESPIPE);
  return disk_->use({}, [=](int number) { return lseek(number, offset, whence); });
}

result<void> file::sync(const context& ctx) const noexcept {
  if (!disk_) return refusal(*this, EINVAL);
  const result<std::size_t> synced =
      disk_->use(ctx, [](int number) { return blocking([=] { return fsync(number); }); });
  if (!synced) return std::unexpected{synced.error()};
  return {};
}

result<void> file::close() const noexcept {
  if (disk_) return disk_->close();
  stream_.close();
  return {};
}

int file::native_handle() const noexcept { return disk_ ? disk_->number() : stream_.native_handle(); }

result<pipe_ends> make_pipe() {
  const os::errno_keeper keeper;
  auto ends = detail::open_pipe();
  if (!ends) return std::unexpected{ends.error()};
  result<file> reader = file::adopt((*ends)[0].release());
  if (!reader) return std::unexpected{reader.error()};
  result<file> writer = file::adopt((*ends)[1].release());
  if (!writer) return std::unexpected{writer.error()};
  return pipe_ends{std::move(*reader), std::move(*writer)};
}

}  // namespace weft
