// Usage: hello-http [HOST:PORT]
// A web server with routes, a streamed response and an access log. Ctrl-C lets the requests in flight finish.
// Try `curl localhost:8080/hello/you` and `curl localhost:8080/countdown`.
#include <chrono>
#include <iostream>
#include <string>
#include <syncstream>

#include <weft/http.hpp>
#include <weft/weft.hpp>

namespace {

namespace http = weft::http;
using namespace std::chrono_literals;

// NOLINTBEGIN(bugprone-unused-return-value): the server deals with a write that fails
void greet(http::request& in, http::response_writer& out) {
  out.send_text(200, "Hello, " + std::string{in.param("name")} + "!\n");
}

void count_down(http::request& in, http::response_writer& out) {
  for (int left = 3; left != 0; --left) {
    out.write(std::to_string(left) + '\n');
    if (!out.flush() || !weft::sleep_for(in.context(), 300ms)) return;  // the client has left
  }
  out.write("liftoff\n");
}
// NOLINTEND(bugprone-unused-return-value)

void log_access(const http::exchange_report& report) {
  // The raw path, which cannot hold a line break as the decoded one can.
  std::osyncstream{std::cout} << report.status << ' ' << (report.request != nullptr ? report.request->raw_path() : "-")
                              << '\n'
                              << std::flush;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2) {
    std::cerr << "usage: " << argv[0] << " [HOST:PORT]\n";
    return 2;
  }
  http::router routes;
  routes.handle("GET /hello/{name}", greet);
  routes.handle("GET /countdown", count_down);

  const weft::signal_context interrupt;
  const std::string address = argc == 2 ? argv[1] : "127.0.0.1:8080";
  auto server = http::serve(address, routes, {.observer = log_access});
  if (!server) {
    std::cerr << "cannot listen on " << address << ": " << server.error().message() << '\n';
    return 1;
  }
  std::osyncstream{std::cout} << "listening on " << server->local_address() << '\n' << std::flush;
  static_cast<void>(interrupt.context().wait());
  return server->shutdown(30s) ? 0 : 1;
}
