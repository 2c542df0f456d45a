// Sends a request with a large or streamed body from a goroutine of its own, so that the caller can read meanwhile:
// a server may answer before it has read the body, or answer as it reads.
//
// The reader waits with no deadline while the upload runs. When the upload ends it sets one, unless the response's
// head has come; lock_ orders those two.
#pragma once

#include <exception>
#include <string_view>

#include <weft/detail/thread_mutex.hpp>
#include <weft/future.hpp>
#include <weft/semaphore.hpp>

#include "client_message.hpp"
#include "transport.hpp"

namespace weft::http {

// The most that goes into one write, and the most that a request may have to be written without an upload.
inline constexpr std::size_t upload_piece = 64 << 10;

class client_upload {
 public:
  // All but `ctx` must outlive it.
  client_upload(const context& ctx, const client_message& message, const transport& wire,
                const client_options& options);
  client_upload(const client_upload&) = delete;
  client_upload& operator=(const client_upload&) = delete;
  ~client_upload() { stop(); }

  // The server has sent 100 Continue.
  void proceed() noexcept { go_ahead_.release(); }
  // The final response's head has come. Unless it is a success, this waits until the upload has stopped.
  void answered(int status);

  // Waits until the goroutine has ended, and lets it go on for a moment first. True if it sent everything.
  [[nodiscard]] bool finish();
  // Ends the goroutine, and waits for that.
  void stop() noexcept;
  // Stops it. Returns, or rethrows, the failure of the body's source if there was one; else `read_error`.
  [[nodiscard]] std::error_code explain(std::error_code read_error);

 private:
  void run() noexcept;
  [[nodiscard]] result<void> send();
  [[nodiscard]] result<void> send_text(std::string_view text);
  [[nodiscard]] result<void> send_stream(body_reader& stream);
  [[nodiscard]] result<void> write(std::initializer_list<const_buffer> parts);

  const context ctx_;
  const client_message& message_;
  const transport& wire_;
  const client_options& options_;
  semaphore go_ahead_{0};
  detail::thread_mutex lock_;
  bool is_answered_ = false;
  // These are the goroutine's until it has ended.
  bool is_complete_ = false;
  std::error_code source_error_;
  std::exception_ptr source_exception_;
  future<void> running_;
};

}  // namespace weft::http
