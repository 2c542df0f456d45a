// Usage: echo-server [HOST:PORT]
// Sends each client's bytes back to it, until Ctrl-C. Try it with `nc 127.0.0.1 7007`.
#include <weft/weft.hpp>

#include "common/server.hpp"

int main(int argc, char** argv) {
  return example::run_server({argv, argv + argc}, "127.0.0.1:7007",
                             [](const weft::context& ctx, const weft::net::tcp_conn& conn) {
                               // However the copy ends, all that is left to do is to close the connection.
                               static_cast<void>(weft::io::copy(ctx, conn, conn));
                             });
}
