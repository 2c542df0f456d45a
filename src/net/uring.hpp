// Reads that wait for a disk, through io_uring when there are enough of them at once.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <cstddef>
#include <optional>

namespace weft::net {

// Parks the caller until the kernel has finished with `space`. Empty if there is no ring, it is full, or the read
// failed: the caller then makes the system call itself.
[[nodiscard]] std::optional<std::size_t> read_by_ring(int number, iovec space, off_t offset) noexcept;

// As preadv2(2), for data that is not in the page cache. It holds no processor while it waits.
[[nodiscard]] ssize_t read_uncached(int number, iovec space, off_t offset) noexcept;

}  // namespace weft::net
