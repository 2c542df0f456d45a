// The server's side of a request: what it checks in a head, the body, and the context. One object serves many in turn.
//
// mutex_ guards what is made on first use, since a handler may share its request among goroutines.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include <weft/http/server.hpp>
#include <weft/mutex.hpp>
#include <weft/wait_group.hpp>

#include "message_reader.hpp"
#include "server_output.hpp"

namespace weft::http {

// The status that refuses a request which could not be read for this cause.
[[nodiscard]] int refusal_status(std::error_code cause) noexcept;

class server_request final : public request, private body_reader {
 public:
  server_request(const server_options& options, message_reader& reader, server_output& output) noexcept
      : options_(options), reader_(reader), output_(output) {}

  // Takes the head that the reader has just completed. It fails if that is no valid request.
  [[nodiscard]] result<void> begin(const transport& stream);
  // Ends the context, if one was made.
  void end() noexcept;

  [[nodiscard]] bool expects_continue() const noexcept { return expects_continue_; }
  // Why the body cannot be read, if that is the client's fault. Any goroutine may ask.
  [[nodiscard]] std::error_code body_fault() const noexcept;

  // Once the handler has returned: whether it is worth waiting for the rest of the body, and reading and dropping it.
  [[nodiscard]] bool can_skip_body();
  [[nodiscard]] bool skip_body();

  [[nodiscard]] const http::query& query() const override;
  [[nodiscard]] body_reader& body() noexcept override { return *this; }
  [[nodiscard]] const http::headers& trailers() const noexcept override { return reader_.head().trailers; }
  [[nodiscard]] weft::context context() const override;
  void set_context(weft::context child) override;
  [[nodiscard]] const net::address& remote_address() const noexcept override {
    return stream_->socket().remote_address();
  }
  [[nodiscard]] const weft::tls::conn* tls() const noexcept override { return stream_->secure(); }

 private:
  [[nodiscard]] std::optional<std::uint64_t> size() const noexcept override { return reader_.head().body_size; }
  [[nodiscard]] result<std::size_t> read_some(const weft::context& ctx, mutable_buffer buffer) override;

  void note_body_fault(std::error_code cause) noexcept;
  [[nodiscard]] result<void> take_fields();
  [[nodiscard]] result<void> take_target();

  const server_options& options_;
  message_reader& reader_;
  server_output& output_;
  const transport* stream_ = nullptr;
  std::string host_text_;  // not a view of the headers, which middleware may change
  std::string decoded_path_;
  bool expects_continue_ = false;

  std::error_code body_fault_;  // written once, before the flag
  std::atomic<bool> has_body_fault_{false};

  mutable weft::mutex mutex_;
  mutable std::optional<http::query> query_;
  mutable std::optional<weft::context> own_context_;
  mutable std::optional<weft::context> current_context_;
  mutable wait_group watcher_;
};

}  // namespace weft::http
