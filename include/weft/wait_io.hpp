// Waiting for a descriptor that some other library owns.
#pragma once

#include <weft/context.hpp>
#include <weft/error.hpp>

namespace weft {

// These wait until poll() would report the descriptor as ready, hung up or in error; a regular file always is.
// Any number of callers may wait for one descriptor, and none of its flags changes. A number that is not open gives
// std::errc::bad_file_descriptor, and one that is closed during the wait errc::closed.
[[nodiscard]] result<void> wait_readable(const context& ctx, int fd) noexcept;
[[nodiscard]] result<void> wait_writable(const context& ctx, int fd) noexcept;

[[nodiscard]] inline result<void> wait_readable(int fd) noexcept { return wait_readable({}, fd); }
[[nodiscard]] inline result<void> wait_writable(int fd) noexcept { return wait_writable({}, fd); }

}  // namespace weft
