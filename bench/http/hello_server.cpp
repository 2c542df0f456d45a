// The twin of serveHello in go/net.go.
#include "http/hello_server.hpp"

#include <array>
#include <cstdlib>
#include <memory>
#include <string>
#include <system_error>

#include <weft/debug/profile.hpp>
#include <weft/debug/server.hpp>
#include <weft/http.hpp>

#include "common/command_line.hpp"

namespace bench {
namespace {

template <class T>
T or_throw(weft::result<T> outcome) {
  if (!outcome) throw std::system_error{outcome.error()};
  return std::move(*outcome);
}

// Not inlined, so that other requests do not touch its frame.
[[gnu::noinline]] void drain(weft::http::body_reader& body) {
  for (std::array<char, 64 << 10> buffer; body.read(buffer).value_or(0) != 0;) {
  }
}

// What YARDSTICK_TOOL names, running for as long as the result is kept.
std::shared_ptr<void> start_tool() {
  const char* const setting = std::getenv("YARDSTICK_TOOL");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  const std::string_view tool = setting != nullptr ? setting : "";
  namespace debug = weft::debug;
  if (tool == "server") return std::make_shared<debug::server>(or_throw(debug::serve("0")));
  if (tool == "profiler") return std::make_shared<debug::cpu_profiler>(or_throw(debug::cpu_profiler::start()));
  if (tool == "recorder") return std::make_shared<debug::flight_recorder>();
  return nullptr;
}

}  // namespace

void serve_hello(std::uint16_t port) {
  const std::string large(std::size_t{1} << 20U, '\0');
  const auto respond = [&large](weft::http::request& in, weft::http::response_writer& out) {
    if (in.method() == "POST") drain(in.body());
    return out.send(200, "text/plain", in.path() == "/large" ? large : greeting);
  };
  weft::http::server_options options;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet
  if (const char* const pem = std::getenv("YARDSTICK_PEM"); pem != nullptr && *pem != '\0') {
    options.tls = or_throw(weft::tls::certificate::from_files(pem, pem));
  }
  const std::shared_ptr<void> tool = start_tool();
  const auto running = or_throw(weft::http::serve("127.0.0.1:" + std::to_string(port), respond, options));
  announce_server("http-server", running.port());
  running.wait();
}

}  // namespace bench
