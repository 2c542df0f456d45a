// The input is all that a client sends on one connection to an HTTP server. It is sent whole, and again in pieces.
#include <algorithm>

#include <weft/future.hpp>
#include <weft/goroutine.hpp>

#include "fuzz/exchange.hpp"

namespace weft_test {
namespace {

namespace http = weft::http;

constexpr std::size_t most_body_bytes = 200;

struct transcript {
  bool operator==(const transcript&) const = default;

  std::vector<std::string> requests;  // those that the handler read to the end
  std::vector<int> statuses;
};

// It puts the client's own text into a header, where a line end would forge a field or a response.
void serve(http::request& in, http::response_writer& out, transcript& seen) {
  ensure(in.target().find_first_of(" \r\n") == std::string_view::npos, "a target has no space or line end");
  ensure(in.path().starts_with('/') || in.path() == "*", "a path starts with a slash");
  if (in.path() != "/unread") {
    const weft::result<std::string> body = in.body().read_all();
    if (!body) return;
    ensure(body->size() <= most_body_bytes, "a body keeps to its limit");
    seen.requests.push_back(std::string{in.method()}.append(in.target()).append(in.headers().text()).append(*body));
  }
  out.headers().set("X-Path", in.path());
  if (in.path() == "/flush") std::ignore = out.flush();
  std::ignore = out.write("ok\n");
}

// Those of the final responses.
std::vector<int> statuses_in(std::string_view answer) {
  std::vector<int> statuses;
  for (const std::string_view line : split(answer, "\n")) {
    if (line.starts_with("HTTP/1.") && line.substr(9, 3) != "100")
      statuses.push_back(std::stoi(std::string{line.substr(9)}));
  }
  return statuses;
}

transcript converse(std::span<const std::string_view> pieces) {
  transcript seen;
  bool refused = false;
  http::server_options options{.max_header_bytes = 1024, .max_body_bytes = most_body_bytes};
  options.log = [](std::string_view line) { ensure(!line.contains('\n'), "no request can forge a line of the log"); };
  options.observer = [&](const http::exchange_report& report) {
    ensure(!refused, "nothing is served after a request that could not be framed");
    refused = report.request == nullptr;
    seen.statuses.push_back(report.status);
  };
  const auto handler = [&](http::request& in, http::response_writer& out) { serve(in, out, seen); };
  const std::string answer = exchange(handler, options, pieces);
  ensure(answer.empty() || answer.starts_with("HTTP/1."), "the answer starts with a status line");
  ensure(statuses_in(answer) == seen.statuses, "the client gets the responses that the server reports, and no other");
  return seen;
}

}  // namespace

void fuzz(std::string_view input) {
  weft::run([&] {
    const std::size_t first = std::hash<std::string_view>{}(input) % (input.size() + 1);
    const std::string_view rest = input.substr(first);
    const std::size_t second = std::min(rest.find('\r'), rest.size() - 1) + 1;
    const transcript whole = converse(std::array{input});
    const transcript pieces = converse(std::array{input.substr(0, first), rest.substr(0, second), rest.substr(second)});
    // Whether a body that nobody reads is skipped, or closes the connection, may depend on how much of it has come.
    if (input.contains("/unread")) return;
    ensure(whole.requests == pieces.requests, "the requests do not depend on how the bytes arrive");
    ensure(std::ranges::count(whole.statuses, 200) == std::ranges::count(pieces.statuses, 200), "nor do the answers");
  });
}

}  // namespace weft_test
