// One connection to Redis. hiredis speaks the protocol and weft owns the socket, so every wait, the name's look-up
// included, parks the goroutine and ends with its context.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include <weft/net/stream.hpp>

struct redisReader;

namespace gateway {

// For one goroutine at a time.
class redis_connection {
 public:
  // Fails as net::dial and command() do. An empty password is none.
  [[nodiscard]] static weft::result<redis_connection> open(const weft::context& ctx, std::string_view address,
                                                           std::string_view password);

  // Waits for the reply, and returns its text: empty for nil or a number. An error reply is
  // std::errc::permission_denied if it is about logging in, and else std::errc::protocol_error. After any failure the
  // connection must not be used again.
  [[nodiscard]] weft::result<std::string> command(const weft::context& ctx,
                                                  std::initializer_list<std::string_view> words);

  // False if the server has closed it since the last command.
  [[nodiscard]] bool is_usable() const noexcept { return !socket_.is_readable(); }

 private:
  explicit redis_connection(weft::net::tcp_conn socket);

  [[nodiscard]] weft::result<std::string> read_reply(const weft::context& ctx);

  weft::net::tcp_conn socket_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
};

}  // namespace gateway
