// The client against weft's own server, and the two together as a proxy.
#include <weft/http/server.hpp>

#include "http/scripted_server.hpp"

namespace weft_test {
namespace {

using http_client_and_server = runtime_test;

GOROUTINE_TEST(http_client_and_server, a_proxy_streams_a_body_to_an_echo_and_back) {
  const auto echo = [](http::request& request, http::response_writer& out) {
    must(weft::io::copy(out, request.body()));
  };
  const http::server back = must(http::serve("127.0.0.1:0", echo, {.tls = localhost_server_config()}));
  const http::client client = trusting_client();
  const auto pass_on = [&](http::request& request, http::response_writer& out) {
    const http::response answer = must(client.send(
        request.context(),
        {.method = "PUT", .url = "https://" + back.local_address().to_string(), .stream = &request.body()}));
    must(weft::io::copy(out, answer.body()));
  };
  const http::server front = must(http::serve("127.0.0.1:0", pass_on));
  const std::string url = "http://" + front.local_address().to_string();

  // More than the sockets hold, so it only gets through if every party reads while it writes.
  const std::string text = numbered_text(scaled(12, 4, 2) * megabyte);
  EXPECT_TRUE(body_of(client.post(url, "a/b", text)) == text);
  text_source source{text};
  http::streamed_body chunked{source};
  EXPECT_TRUE(body_of(client.send({.method = "PUT", .url = url, .stream = &chunked})) == text);
  EXPECT_EQ(body_of(client.get(url)), "");
}

GOROUTINE_TEST(http_client_and_server, giving_up_ends_the_context_of_the_handler) {
  const weft::context ctx = live_context();
  const weft::chan<std::error_code> seen{1};
  const http::server server =
      must(http::serve("127.0.0.1:0", [&](http::request& request, http::response_writer& /*out*/) {
        ctx.cancel();
        seen.send(request.context().wait());
      }));
  EXPECT_EQ(error_of(http::client{}.get(ctx, "http://" + server.local_address().to_string())),
            std::errc::operation_canceled);
  EXPECT_EQ(seen.recv(), std::make_error_code(std::errc::operation_canceled));
}

}  // namespace
}  // namespace weft_test
