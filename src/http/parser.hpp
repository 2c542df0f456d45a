// The one wrapper over Boost.Beast's parser, for requests and responses. It does no I/O.
//
// It refuses more than Beast does: every framing that two readers of a message could understand differently.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <weft/error.hpp>
#include <weft/http/headers.hpp>

namespace weft::http {

enum class message_kind : std::uint8_t { request, response };

struct message_limits {
  std::size_t header_bytes = 0;  // of the head, and again of a chunk's header or the trailers
  std::uint64_t body_bytes = UINT64_MAX;
};

// All of a message but its body. The parser reuses its storage from one message to the next.
struct message_head {
  std::string method;  // these two in a request
  std::string target;
  int status = 0;  // these two in a response
  std::string reason;
  int minor_version = 1;
  headers fields;
  headers trailers;                        // filled at the end of the body
  std::optional<std::uint64_t> body_size;  // 0 without a body; empty if it is chunked or ends with the connection
  bool keep_alive = false;
};

class parser {
 public:
  struct progress {
    std::size_t consumed = 0;
    std::size_t produced = 0;
  };

  [[nodiscard]] static std::unique_ptr<parser> make(message_kind kind);
  virtual ~parser() = default;

  // Forgets the last message. `skip_body` is for the response to a HEAD request.
  virtual void begin(const message_limits& limits, bool skip_body) = 0;

  // Parses the head, or the next piece of the body, which goes to `body`; the two may start at the same address.
  // If nothing is consumed, it needs more input. What it leaves must be given again. Not after the end or an error.
  [[nodiscard]] virtual result<progress> put(std::string_view input, std::span<char> body) = 0;
  // The connection has ended after the head. Fails with errc::truncated unless that is how the body ends.
  [[nodiscard]] virtual result<void> put_end() = 0;

  [[nodiscard]] bool has_head() const noexcept { return has_head_; }
  [[nodiscard]] bool is_done() const noexcept { return is_done_; }
  // So many of the next bytes are body, without framing.
  [[nodiscard]] std::uint64_t plain_bytes() const noexcept { return plain_bytes_; }

  message_head head;

 protected:
  std::uint64_t plain_bytes_ = 0;
  bool has_head_ = false;
  bool is_done_ = false;
};

}  // namespace weft::http
