// The loop that serves a connection for as long as it has input, and all the buffers that this needs.
//
// A connection borrows a session when bytes arrive, and gives it back when it is idle. So idle connections hold no
// buffer, and a server in its steady state allocates none.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>

#include "message_reader.hpp"
#include "server_output.hpp"
#include "server_request.hpp"
#include "server_response.hpp"

namespace weft::http {

class server_connection;
class server_state;

// What becomes of a connection after a session.
enum class sequel : std::uint8_t {
  idle,
  linger,  // the client may still be sending, and a close would reset the connection before it has read the response
  close,
};

class server_session {
 public:
  explicit server_session(const server_state& server);

  // Serves requests until no input is left. If it throws, the session must not be used again.
  [[nodiscard]] sequel serve(server_connection& connection);
  // Answers without reading a request.
  [[nodiscard]] sequel refuse(const transport& stream, std::error_code cause);

  // False once a large request has made its buffers grow.
  [[nodiscard]] bool is_worth_keeping() const noexcept { return reader_.capacity() == message_reader::usual_capacity; }

 private:
  template <std::invocable Work>
  [[nodiscard]] sequel attached_to(const transport& stream, Work work);
  [[nodiscard]] bool await_request(server_connection& connection);
  [[nodiscard]] bool has_input();
  [[nodiscard]] result<void> read_head();
  [[nodiscard]] sequel serve_one();
  [[nodiscard]] sequel send_refusal(std::error_code cause);
  // Returns false if it threw.
  [[nodiscard]] bool call_handler();
  // Puts the server's own response in place of one that must not be sent, and returns the cause.
  [[nodiscard]] std::error_code settle_response(bool has_returned);
  void log_request(std::string_view event) const;
  void report(const request* in, std::chrono::nanoseconds duration, std::error_code error) const;

  const server_state& server_;
  const transport* stream_ = nullptr;
  message_reader reader_{message_kind::request};
  server_output output_;
  server_request request_;
  server_response response_;
};

}  // namespace weft::http
