// A program that needs every one of weft's libraries, and all that they depend on.
#include <weft/debug/profile.hpp>
#include <weft/http.hpp>
#include <weft/weft.hpp>

static_assert(WEFT_VERSION > 0);

int main() {
  namespace http = weft::http;
  return weft::run([] {
    const auto server = http::serve("127.0.0.1:0", [](http::request&, http::response_writer& out) {
      out.send_text(200, weft::debug::take_profile(weft::debug::profile_kind::goroutine).value().encode());
    });
    const auto response = http::client{}.get("http://127.0.0.1:" + std::to_string(server.value().port()));
    return response.value().body().read_all().value().starts_with("\x1f\x8b") ? 0 : 1;  // gzip
  });
}
