// What the server's tests share: a server with a few routes that records what it reports, and a client that speaks
// raw bytes, so that it can break the protocol.
#pragma once

#include <cstdio>
#include <mutex>
#include <random>
#include <string>
#include <vector>

#include <weft/http.hpp>

#include "net/loopback.hpp"

namespace weft_test {

namespace http = weft::http;

inline constexpr std::string_view get_hello = "GET /hello HTTP/1.1\r\nHost: h\r\n\r\n";

// "METHOD /target", with a Host and the further lines given.
inline std::string request_head(std::string_view method_and_target, std::string_view lines = "") {
  return std::string{method_and_target}.append(" HTTP/1.1\r\nHost: h\r\n").append(lines).append("\r\n");
}

inline std::string length_line(std::size_t size) { return "Content-Length: " + std::to_string(size) + "\r\n"; }

// It takes the seed from --gtest_random_seed, or the clock.
inline std::mt19937 seeded_random() {
  const int seed = testing::UnitTest::GetInstance()->random_seed();
  std::printf("seed %d\n", seed);
  return std::mt19937{static_cast<unsigned>(seed)};
}

inline http::router usual_routes() {
  http::router routes;
  routes.handle("/hello", [](http::request&, http::response_writer& out) { return out.write("hello"); });
  routes.handle("/echo", [](http::request& in, http::response_writer& out) {
    return out.send(200, "application/octet-stream", must(in.body().read_all()));
  });
  routes.handle("/endless", [](http::request&, http::response_writer& out) {
    for (const std::string piece(50'000, 'x'); out.write(piece);) weft::yield();
  });
  return routes;
}

class recorded_server {
 public:
  explicit recorded_server(const http::handler& serve = usual_routes(), http::server_options options = {})
      : server{must(http::serve("127.0.0.1:0", serve, recording(std::move(options))))} {}

  [[nodiscard]] std::vector<int> statuses() {
    const std::lock_guard guard{mutex_};
    return statuses_;
  }
  [[nodiscard]] std::vector<std::string> log() {
    const std::lock_guard guard{mutex_};
    return log_;
  }
  [[nodiscard]] bool has_no_connections() const {
    return eventually([this] { return server.connection_count() == 0; });
  }

 private:
  http::server_options recording(http::server_options options) {
    options.observer = [this](const http::exchange_report& report) {
      const std::lock_guard guard{mutex_};
      statuses_.push_back(report.status);
    };
    options.log = [this](std::string_view line) {
      const std::lock_guard guard{mutex_};
      log_.emplace_back(line);
    };
    return options;
  }

  weft::mutex mutex_;
  std::vector<int> statuses_;
  std::vector<std::string> log_;

 public:
  http::server server;  // last, so that it stops first
};

struct wire_response {
  [[nodiscard]] bool has(std::string_view line) const { return head.contains("\r\n" + std::string{line} + "\r\n"); }

  int status = 0;
  std::string head;
  std::string body;
};

class wire_client {
 public:
  explicit wire_client(net::stream_conn connected) : conn{std::move(connected)} {
    conn.set_deadline(weft::now() + patience);
  }
  explicit wire_client(const recorded_server& to) : wire_client{must(net::dial(to.server.local_address()))} {}

  void send(std::string_view bytes) const { must(conn.write(bytes)); }

  // These throw if the stream ends first.
  std::string take(std::size_t count) {
    while (held_.size() < count) fill();
    std::string taken = held_.substr(0, count);
    held_.erase(0, count);
    return taken;
  }

  wire_response receive_head() {
    while (!held_.contains("\r\n\r\n")) fill();
    std::string head = take(held_.find("\r\n\r\n") + 4);
    EXPECT_TRUE(head.starts_with("HTTP/1.1 ")) << head;
    return {.status = std::stoi(head.substr(9)), .head = std::move(head), .body = {}};
  }

  // With its body, if it has a Content-Length.
  wire_response receive() {
    wire_response response = receive_head();
    constexpr std::string_view length = "\r\nContent-Length: ";
    if (const std::size_t at = response.head.find(length); at != std::string::npos) {
      response.body = take(std::stoul(response.head.substr(at + length.size())));
    }
    return response;
  }

  wire_response ask(std::string_view bytes) {
    send(bytes);
    return receive();
  }

  // All up to an orderly end of the stream.
  std::string rest() { return std::exchange(held_, {}) + read_to_end(conn); }

  // Reads on until the connection ends, and returns the error, if it ends with one.
  [[nodiscard]] std::error_code ending() const {
    for (std::array<char, 4096> buffer;;) {
      if (const auto count = conn.read(buffer); count.value_or(0) == 0) return error_of(count);
    }
  }

  net::stream_conn conn;

 private:
  void fill() {
    const std::string piece = read_some(conn);
    if (piece.empty()) throw test_error{"the server closed the connection after: " + held_};
    held_ += piece;
  }

  std::string held_;
};

}  // namespace weft_test
