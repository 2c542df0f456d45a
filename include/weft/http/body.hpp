// The body of a message that is being received, as a stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <weft/context.hpp>
#include <weft/error.hpp>
#include <weft/net/buffer.hpp>

namespace weft::http {

// An io::reader, for one goroutine at a time. Chunked framing is already removed.
class body_reader {
 public:
  // Waits for at least one byte. 0 is the end of the body, or an empty buffer. Fails with errc::truncated if the peer
  // leaves before the end, with errc::bad_chunk or body_too_large, or as the connection does.
  [[nodiscard]] result<std::size_t> read(mutable_buffer buffer) { return read_some({}, buffer); }
  [[nodiscard]] result<std::size_t> read(const context& ctx, mutable_buffer buffer) { return read_some(ctx, buffer); }

  // Waits for the rest of the body. Fails as read() does, and past a client's max_read_all_bytes.
  [[nodiscard]] result<std::string> read_all(const context& ctx = {});

  // The length that the header announced: 0 if there is no body, and empty if only its end will tell.
  [[nodiscard]] virtual std::optional<std::uint64_t> size() const noexcept = 0;

 protected:
  body_reader() noexcept = default;
  body_reader(const body_reader&) noexcept = default;
  body_reader& operator=(const body_reader&) noexcept = default;
  ~body_reader() = default;

  [[nodiscard]] virtual result<std::size_t> read_some(const context& ctx, mutable_buffer buffer) = 0;
  // For a body that may be longer than is safe to hold in memory.
  [[nodiscard]] virtual std::uint64_t read_all_limit() const noexcept { return UINT64_MAX; }
};

}  // namespace weft::http
