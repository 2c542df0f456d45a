// A debug server for each test, and the means to ask it.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include <weft/debug/diagnosis.hpp>
#include <weft/debug/server.hpp>
#include <weft/http/client.hpp>

#include "support/harness.hpp"
#include "support/must.hpp"

namespace weft_test {

struct answer {
  int status = 0;
  weft::http::headers headers;
  std::string body;
};

inline answer ask(weft::http::client_request request) {
  request.follow_redirects = false;
  const weft::http::client client;
  const weft::http::response response = must(client.send(std::move(request)));
  return {response.status(), response.headers(), must(response.body().read_all())};
}

inline std::string url_of(std::uint16_t port, std::string_view target) {
  return "http://127.0.0.1:" + std::to_string(port) + std::string{target};
}

// It would end a string, a tag and a script, start a line, and is not UTF-8.
inline const std::string hostile_name = "\"'></script><img src=x onerror=alert(1)>&amp;\\\n\xff";

class served_test : public runtime_test {
 protected:
  // The group's descriptors stay open, which the check for leaks must not see happen.
  static void SetUpTestSuite() { must(weft::debug::serve("0")); }

  void SetUp() override {
    runtime_test::SetUp();
    server.emplace(must(weft::debug::serve("127.0.0.1:0")));
  }

  void TearDown() override {
    server.reset();
    release.close();
    started.wait();
    runtime_test::TearDown();
  }

  [[nodiscard]] std::string url(std::string_view target) const { return url_of(server->port(), target); }
  [[nodiscard]] answer get(std::string_view target) const { return ask({.url = url(target)}); }

  // Runs `step` over and over on a new goroutine, until the test ends.
  void repeat(std::string_view name, std::function<void()> step) {
    started.go({.name = name}, [this, step = std::move(step)] {
      while (!release.closed()) step();
    });
  }

  std::optional<weft::debug::server> server;
  const weft::chan<int> release;
  weft::wait_group started;
};

namespace known {

inline std::atomic<std::uint64_t> result = 0;  // also makes a call no tail call

[[gnu::noinline]] inline void hot_function() {
  std::uint64_t value = result;
  for (int i = 0; i < 200'000; ++i) value = value * value + 1;
  result = value;
}

[[gnu::noinline]] inline void leaky_wait(const weft::chan<int>& channel) {
  channel.recv();
  ++result;
}

}  // namespace known
}  // namespace weft_test
