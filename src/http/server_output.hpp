// The sending side of a server's connection. It holds back the responses to pipelined requests, so that a batch takes
// one system call, and sends them after a millisecond in any case, so that a slow handler delays no earlier response.
//
// Invariants: mutex_ guards the rest, and is held while writing: the handler, the reader of its request's body (for
// "100 Continue") and the timer all write. After a failure the connection is reset, and every later call fails alike.
#pragma once

#include <string>
#include <string_view>

#include <weft/mutex.hpp>
#include <weft/time_limit.hpp>
#include <weft/timer.hpp>
#include <weft/wait_group.hpp>

#include "transport.hpp"

namespace weft::http {

class server_output {
 public:
  explicit server_output(time_limit write_timeout) noexcept : write_timeout_(write_timeout) {}

  void attach(const transport& stream) noexcept { stream_ = &stream; }
  // Sends what is held, and returns whether all has been sent since attach().
  [[nodiscard]] bool detach() noexcept;

  // The client waits for "100 Continue". It is due until any other byte of that response is sent.
  void expect_continue() noexcept;
  [[nodiscard]] result<void> send_continue_if_due();
  // Returns whether it was due.
  [[nodiscard]] bool withdraw_continue() noexcept;

  // Sends what is held, and then the three parts.
  [[nodiscard]] result<void> send(const context& ctx, std::string_view before = {}, const_buffer data = {},
                                  std::string_view after = {});
  // Waits only if much is held.
  [[nodiscard]] result<void> hold(std::string_view response);

  // Drops what is held, and resets the connection, so that no client takes its end for the end of a body.
  void reset() noexcept;

 private:
  // These run under the lock.
  [[nodiscard]] result<void> write(const context& ctx, std::string_view before, const_buffer data,
                                   std::string_view after);
  void fail(std::error_code cause) noexcept;

  const time_limit write_timeout_;
  const transport* stream_ = nullptr;
  weft::mutex mutex_;
  std::string held_;
  std::error_code failure_;
  func_timer timer_;
  wait_group timer_calls_;
  bool is_timer_set_ = false;
  bool has_set_timer_ = false;  // only the connection's own goroutine uses this one
  // A lock of its own, taken before mutex_: the body's reader must not wait behind a writer that waits for the client.
  weft::mutex continue_mutex_;
  bool is_continue_due_ = false;
};

}  // namespace weft::http
