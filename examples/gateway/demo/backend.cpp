// Usage: gateway-backend NAME HOST:PORT
// A back end for the demo. It answers with its name, and lets a cache keep what is under /catalog/ for two seconds.
#include <iostream>
#include <string>

#include <weft/http/server.hpp>

namespace http = weft::http;

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: gateway-backend NAME HOST:PORT\n";
    return 2;
  }
  const auto server =
      http::serve(argv[2], [name = std::string{argv[1]}](http::request& in, http::response_writer& out) {
        if (in.path().starts_with("/catalog/")) out.headers().set("Cache-Control", "max-age=2");
        return out.send_text(200, name);
      });
  if (!server) {
    std::cerr << "cannot listen on " << argv[2] << ": " << server.error().message() << '\n';
    return 1;
  }
  std::cout << "listening on " << server->local_address() << '\n' << std::flush;
  server->wait();
}
