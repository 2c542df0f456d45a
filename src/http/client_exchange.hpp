// A request and its response, on a leased connection. It is also the response's body.
//
// The lease ends as soon as the body has, or has failed. An upload uses the message and the connection, so it always
// ends before either changes.
#pragma once

#include <memory>
#include <optional>

#include "client_message.hpp"
#include "client_upload.hpp"
#include "connection_pool.hpp"

namespace weft::http {

class client_exchange final : public body_reader {
 public:
  client_exchange(std::shared_ptr<connection_pool> pool, const context& ctx, client_message first) noexcept
      : message(std::move(first)), pool_(std::move(pool)), ctx_(ctx) {}
  client_exchange(const client_exchange&) = delete;
  client_exchange& operator=(const client_exchange&) = delete;
  ~client_exchange() { close(); }

  // Sends the message, and waits for the final response's head. Sets `sent` before the first write. The last
  // response, if there was one, must be closed.
  [[nodiscard]] result<void> perform(bool& sent);
  // As response::close.
  void close();

  [[nodiscard]] std::optional<std::uint64_t> size() const noexcept override { return head.body_size; }

  client_message message;
  message_head head;

 private:
  [[nodiscard]] result<std::size_t> read_some(const context& ctx, mutable_buffer buffer) override;
  [[nodiscard]] std::uint64_t read_all_limit() const noexcept override { return pool_->options().max_read_all_bytes; }

  [[nodiscard]] result<void> attempt();
  [[nodiscard]] result<void> read_final_head();
  [[nodiscard]] result<std::size_t> await_body(const context& ctx, mutable_buffer buffer);
  [[nodiscard]] bool is_stale(std::error_code error) const noexcept;
  // These two end the lease.
  void conclude();
  [[nodiscard]] std::unexpected<std::error_code> fail(std::error_code error);

  std::shared_ptr<connection_pool> pool_;
  context ctx_;
  std::optional<connection_pool::lease> lease_;
  std::optional<client_upload> upload_;
  std::error_code failure_;
  bool has_answer_ = false;  // an interim response has come
  bool may_reuse_ = false;   // nothing so far rules it out
};

}  // namespace weft::http
