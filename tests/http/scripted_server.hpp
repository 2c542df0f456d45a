// For the client's tests: a server on loopback that runs a script on each connection, so it can say anything.
#pragma once

#include <atomic>
#include <functional>
#include <string>

#include <weft/http/client.hpp>

#include "http/transport.hpp"
#include "net/loopback.hpp"
#include "support/certificates.hpp"

namespace weft_test {

namespace http = weft::http;

// The server's end of one connection. Its reads give up when the client closes or the server is destroyed.
class scripted_conn {
 public:
  scripted_conn(http::transport accepted, int count, weft::context ctx)
      : wire(std::move(accepted)), number(count), ctx_(std::move(ctx)) {}

  // Up to and including `mark`; empty if it never comes.
  std::string read_through(std::string_view mark) {
    while (!held_.contains(mark) && fill()) {
    }
    return held_.contains(mark) ? read(held_.find(mark) + mark.size()) : "";
  }
  std::string read_head() { return read_through("\r\n\r\n"); }

  // Fewer if the client closes first.
  std::string read(std::size_t count) {
    while (held_.size() < count && fill()) {
    }
    std::string taken = held_.substr(0, count);
    held_.erase(0, count);
    return taken;
  }
  std::string read_rest() { return read(std::string::npos); }

  void write(std::string_view text) const { static_cast<void>(wire.write(ctx_, text)); }
  void reply(std::string_view body) const {
    write("HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + std::string{body});
  }
  // Neither reads nor writes until the server is destroyed.
  void stall() const { static_cast<void>(ctx_.wait()); }

  http::transport wire;
  int number;  // from 1

 private:
  bool fill() {
    std::array<char, 8192> piece;
    const std::size_t count = wire.read(ctx_, piece).value_or(0);
    held_.append(piece.data(), count);
    return count != 0;
  }

  weft::context ctx_;
  std::string held_;
};

enum class scheme : std::uint8_t { plain, secure };

class scripted_server {
 public:
  explicit scripted_server(std::function<void(scripted_conn&)> script, scheme spoken = scheme::plain)
      : script_(std::move(script)), spoken_(spoken) {
    running_.go([this] {
      while (weft::result<net::tcp_conn> accepted = listener_.accept(ctx_)) {
        running_.go([this, socket = std::move(*accepted), number = ++accepted_]() mutable {
          serve(std::move(socket), number);
          ++finished_;
        });
      }
    });
  }
  ~scripted_server() {
    ctx_.cancel();
    running_.wait();
  }

  [[nodiscard]] std::string authority() const { return listener_.local_address().to_string(); }
  [[nodiscard]] std::string url(std::string_view target = "/") const {
    return (spoken_ == scheme::secure ? "https://" : "http://") + authority().append(target);
  }
  [[nodiscard]] int accepted() const { return accepted_; }
  // Waits until so many scripts have ended, and their connections are closed.
  [[nodiscard]] bool await_finished(int count) const {
    return eventually([&] { return finished_ >= count; });
  }

 private:
  void serve(net::tcp_conn socket, int number) const {
    scripted_conn conn{spoken_ == scheme::secure
                           ? http::transport{weft::tls::conn::server(std::move(socket), localhost_server_config())}
                           : http::transport{std::move(socket)},
                       number, ctx_};
    script_(conn);
  }

  std::function<void(scripted_conn&)> script_;
  scheme spoken_;
  net::tcp_listener listener_ = must(net::listen("127.0.0.1:0"));
  weft::context ctx_ = live_context();
  std::atomic<int> accepted_ = 0;
  std::atomic<int> finished_ = 0;
  weft::wait_group running_;
};

// A script that answers each request with its head.
inline void mirror_heads(scripted_conn& conn) {
  for (std::string head; !(head = conn.read_head()).empty();) conn.reply(head);
}

// A script that answers each request with the same bytes.
inline auto always_saying(std::string text) {
  return [said = std::move(text)](scripted_conn& conn) {
    while (!conn.read_head().empty()) conn.write(said);
  };
}

inline http::client trusting_client() { return http::client{{.tls = trusting_client_config()}}; }

inline std::string body_of(weft::result<http::response> answer) {
  return must(must(std::move(answer)).body().read_all());
}

}  // namespace weft_test
