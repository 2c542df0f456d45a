// Usage: redis-client PORT
// hiredis from goroutines, both ways, against a server on 127.0.0.1. Its blocking calls need no change, and cost a
// thread for as long as they wait. Its non-blocking calls wait on the poller, and cost none.
#include <hiredis/hiredis.h>
#include <weft/weft.hpp>

#include <charconv>
#include <concepts>
#include <csignal>
#include <cstdint>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "common/both_ways.hpp"

namespace {

using example::check;
constexpr const char* host = "127.0.0.1";

class session {
 protected:
  explicit session(redisContext* opened) : connection_(opened, redisFree) {
    if (opened == nullptr) throw std::bad_alloc{};
    require(opened->err == 0);
  }

  [[nodiscard]] redisContext* get() const { return connection_.get(); }

  void require(bool succeeded) const {
    if (!succeeded) throw std::runtime_error{get()->errstr};
  }

  // Frees the reply.
  [[nodiscard]] std::string text_of(void* received) const {
    require(received != nullptr);
    const std::unique_ptr<redisReply, void (*)(void*)> reply{static_cast<redisReply*>(received), freeReplyObject};
    switch (reply->type) {
      case REDIS_REPLY_ERROR: throw std::runtime_error{reply->str};
      case REDIS_REPLY_INTEGER: return std::to_string(reply->integer);
      case REDIS_REPLY_NIL: return "(nil)";
      default: return {reply->str, reply->len};
    }
  }

 private:
  std::unique_ptr<redisContext, decltype(&redisFree)> connection_;
};

class blocking_session : public session {
 public:
  explicit blocking_session(int port) : session(redisConnect(host, port)) {}

  std::string command(const char* format, const std::same_as<std::string> auto&... arguments) {
    return text_of(redisCommand(get(), format, arguments.c_str()...));
  }
};

class polled_session : public session {
 public:
  explicit polled_session(int port) : session(redisConnectNonBlock(host, port)) {}

  std::string command(const char* format, const std::same_as<std::string> auto&... arguments) {
    require(redisAppendCommand(get(), format, arguments.c_str()...) == REDIS_OK);
    for (int sent = 0; sent == 0;) {
      check(weft::wait_writable(get()->fd));
      require(redisBufferWrite(get(), &sent) == REDIS_OK);
    }
    void* reply = nullptr;
    while (reply == nullptr) {
      check(weft::wait_readable(get()->fd));
      require(redisBufferRead(get()) == REDIS_OK && redisGetReplyFromReader(get(), &reply) == REDIS_OK);
    }
    return text_of(reply);
  }
};

template <std::derived_from<session> Session>
void work(int port, int number) {
  Session redis{port};
  const std::string key = "weft-example:" + std::to_string(number);
  example::expect(redis.command("BLPOP %s:empty %s", key, example::server_delay_text), "(nil)");
  example::expect(redis.command("SET %s 0", key), "OK");
  for (int count = 1; count <= 100; ++count) example::expect(redis.command("INCR %s", key), std::to_string(count));
  const std::string large(1 << 20, static_cast<char>('a' + number));
  example::expect(redis.command("ECHO %s", large), large);
  example::expect(redis.command("DEL %s", key), "1");
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view text = argc == 2 ? argv[1] : "";
  std::uint16_t port = 0;
  if (std::from_chars(text.begin(), text.end(), port).ptr != text.end() || port == 0) {
    std::cerr << "usage: redis-client PORT\n";
    return 2;
  }
  std::signal(SIGPIPE, SIG_IGN);  // hiredis writes with write(), which would end the process if the server went away
  return example::run_both_ways([=](int number) { work<polled_session>(port, number); },
                                [=](int number) { work<blocking_session>(port, number); });
}
