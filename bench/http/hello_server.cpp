// The twin of serveHello in go/net.go.
#include "http/hello_server.hpp"

#include <array>
#include <cstdlib>
#include <string>

#include <weft/http.hpp>

#include "common/command_line.hpp"
#include "weft/must.hpp"

namespace bench {
namespace {

// Not inlined, so that other requests do not touch its frame.
[[gnu::noinline]] void drain(weft::http::body_reader& body) {
  for (std::array<char, 64 << 10> buffer; body.read(buffer).value_or(0) != 0;) {
  }
}

}  // namespace

void serve_hello(std::uint16_t port) {
  const std::string large(std::size_t{1} << 20U, '\0');
  const auto respond = [&large](weft::http::request& in, weft::http::response_writer& out) {
    if (in.method() == "POST") drain(in.body());
    return out.send(200, "text/plain", in.path() == "/large" ? large : greeting);
  };
  weft::http::server_options options;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets it
  if (const char* const pem = std::getenv("YARDSTICK_PEM"); pem != nullptr && *pem != '\0') {
    options.tls = must(weft::tls::certificate::from_files(pem, pem));
  }
  const auto running = must(weft::http::serve("127.0.0.1:" + std::to_string(port), respond, options));
  announce_server("http-server", running.port());
  running.wait();
}

}  // namespace bench
