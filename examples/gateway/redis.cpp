// Moves bytes between hiredis's formatter and parser and a socket.
#include "redis.hpp"

#include <hiredis/hiredis.h>

#include <array>
#include <new>
#include <utility>
#include <vector>

namespace gateway {
namespace {

std::unexpected<std::error_code> failure(std::errc cause) { return std::unexpected{std::make_error_code(cause)}; }

}  // namespace

redis_connection::redis_connection(weft::net::tcp_conn socket)
    : socket_(std::move(socket)), reader_(redisReaderCreate(), redisReaderFree) {
  if (!reader_) throw std::bad_alloc{};
}

weft::result<redis_connection> redis_connection::open(const weft::context& ctx, std::string_view address,
                                                      std::string_view password) {
  weft::result<weft::net::tcp_conn> socket = weft::net::dial(ctx, address);
  if (!socket) return std::unexpected{socket.error()};
  redis_connection connection{std::move(*socket)};
  if (!password.empty()) {
    if (const auto reply = connection.command(ctx, {"AUTH", password}); !reply) return std::unexpected{reply.error()};
  }
  return connection;
}

weft::result<std::string> redis_connection::command(const weft::context& ctx,
                                                    std::initializer_list<std::string_view> words) {
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string_view word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  char* text = nullptr;
  const auto size = redisFormatCommandArgv(&text, static_cast<int>(words.size()), starts.data(), sizes.data());
  if (size < 0) return failure(std::errc::not_enough_memory);
  const std::unique_ptr<char, void (*)(char*)> owner{text, redisFreeCommand};
  const weft::result<void> written = socket_.write(ctx, std::string_view{text, static_cast<std::size_t>(size)});
  return written ? read_reply(ctx) : std::unexpected{written.error()};
}

weft::result<std::string> redis_connection::read_reply(const weft::context& ctx) {
  void* parsed = nullptr;
  while (parsed == nullptr) {
    std::array<char, 8192> buffer;
    const weft::result<std::size_t> count = socket_.read(ctx, buffer);
    if (!count) return std::unexpected{count.error()};
    if (*count == 0) return failure(std::errc::connection_reset);
    if (redisReaderFeed(reader_.get(), buffer.data(), *count) != REDIS_OK ||
        redisReaderGetReply(reader_.get(), &parsed) != REDIS_OK) {
      return failure(std::errc::protocol_error);
    }
  }
  const std::unique_ptr<redisReply, void (*)(void*)> reply{static_cast<redisReply*>(parsed), freeReplyObject};
  const std::string_view text{reply->str, reply->len};
  if (reply->type != REDIS_REPLY_ERROR) return std::string{text};
  const bool is_refusal = text.starts_with("NOAUTH") || text.starts_with("WRONGPASS");
  return failure(is_refusal ? std::errc::permission_denied : std::errc::protocol_error);
}

}  // namespace gateway
