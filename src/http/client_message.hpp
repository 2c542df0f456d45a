// What a client's request means, apart from any connection: its head on the wire, whether it may be repeated, and what
// a redirect makes of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <weft/http/client.hpp>

namespace weft::http {

struct client_message {
  // Checks the request, and turns its URL's credentials into a header.
  [[nodiscard]] static result<client_message> make(client_request request);

  // The request line, the fields and the empty line.
  [[nodiscard]] std::string head() const;
  // Empty if only the stream's end will tell.
  [[nodiscard]] std::optional<std::uint64_t> body_size() const noexcept;
  // Whether it is safe and possible to send it again when nobody knows if the server acted on it.
  [[nodiscard]] bool is_repeatable() const noexcept;

  // Whether a response with this status leads somewhere that this request can go.
  [[nodiscard]] bool can_follow(int status) const noexcept;
  // Becomes the request that such a response asks for. No upload may be running.
  void redirect(int status, url next);

  client_request request;
  url where;
};

}  // namespace weft::http
