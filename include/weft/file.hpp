// Files, pipes and devices whose calls hold up no other goroutine.
#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include <weft/context.hpp>
#include <weft/detail/pollable.hpp>
#include <weft/error.hpp>
#include <weft/net/buffer.hpp>

namespace weft {
namespace detail {

class disk_file;
struct delete_disk_file {
  void operator()(disk_file* held) const noexcept;
};

}  // namespace detail

// Move-only; closes in its destructor; may be used by several goroutines at once. Calls on one that is closed,
// default-constructed or moved from fail with errc::closed.
//
// A pipe, FIFO or terminal waits on the poller, as a socket does. A call that waits for a disk keeps its thread and
// passes its processor on; a context is then heeded before each system call, but cannot interrupt one.
class file {
 public:
  file() noexcept = default;

  // `flags` and `mode` are those of open(2), and O_CLOEXEC is added. Opening a FIFO waits for its other end, unless
  // `flags` has O_NONBLOCK.
  [[nodiscard]] static result<file> open(const std::string& path, int flags = O_RDONLY, mode_t mode = 0666);

  // An empty file, for reading and writing.
  [[nodiscard]] static result<file> create(const std::string& path, mode_t mode = 0666) {
    return open(path, O_RDWR | O_CREAT | O_TRUNC, mode);
  }

  // Takes over `fd`, and closes it on failure. It becomes close-on-exec and, unless it is on a disk, non-blocking,
  // which its duplicates in any process see too.
  [[nodiscard]] static result<file> adopt(int fd);

  // Waits for at least one byte. 0 is the end of the file, or an empty buffer.
  [[nodiscard]] result<std::size_t> read(mutable_buffer buffer) const noexcept { return read({}, buffer); }
  [[nodiscard]] result<std::size_t> read(const context& ctx, mutable_buffer buffer) const noexcept;

  // Writes all of it. One that fails may have written a part: `written` is set to how much. Never raises SIGPIPE.
  [[nodiscard]] result<void> write(const_buffer data) const noexcept { return write(context{}, data); }
  [[nodiscard]] result<void> write(const context& ctx, const_buffer data) const noexcept {
    std::size_t written = 0;
    return write(ctx, data, written);
  }
  [[nodiscard]] result<void> write(const context& ctx, const_buffer data, std::size_t& written) const noexcept;

  // These leave the file's position alone. read_at fills the buffer unless the file ends first. On a pipe or a
  // terminal they fail with std::errc::invalid_seek, as does seek().
  [[nodiscard]] result<std::size_t> read_at(mutable_buffer buffer, std::uint64_t offset) const noexcept {
    return read_at({}, buffer, offset);
  }
  [[nodiscard]] result<std::size_t> read_at(const context& ctx, mutable_buffer buffer,
                                            std::uint64_t offset) const noexcept;
  [[nodiscard]] result<void> write_at(const_buffer data, std::uint64_t offset) const noexcept {
    return write_at({}, data, offset);
  }
  [[nodiscard]] result<void> write_at(const context& ctx, const_buffer data, std::uint64_t offset) const noexcept;

  // As lseek(2). Returns the new position.
  [[nodiscard]] result<std::uint64_t> seek(std::int64_t offset, int whence = SEEK_SET) const noexcept;

  // fsync(2): waits until what was written is on the disk.
  [[nodiscard]] result<void> sync(const context& ctx = {}) const noexcept;

  // Returns the error of close(2), which may be that of an earlier write. Those that wait on the poller wake with
  // errc::closed. A disk call that is under way finishes first, without the caller waiting, and then no error is
  // reported. A second call does nothing.
  result<void> close() const noexcept;  // NOLINT(modernize-use-nodiscard): only writers care

  [[nodiscard]] bool is_open() const noexcept { return native_handle() >= 0; }
  // The file still owns it. -1 once it is closed.
  [[nodiscard]] int native_handle() const noexcept;

 private:
  // At most one of the two is in use.
  detail::pollable stream_;
  std::unique_ptr<detail::disk_file, detail::delete_disk_file> disk_;
};

struct pipe_ends {
  file reader;
  file writer;
};

// Once the reader is closed, writes fail with std::errc::broken_pipe.
[[nodiscard]] result<pipe_ends> make_pipe();

}  // namespace weft
