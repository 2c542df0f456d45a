// A debug server that is a static object, and is in the middle of a profile when main returns.
#include <unistd.h>

#include <chrono>
#include <string>

#include <weft/debug/server.hpp>
#include <weft/weft.hpp>

using namespace std::chrono_literals;

const weft::debug::server debugging = weft::debug::serve("0").value();

int main() {
  const weft::net::tcp_conn client = weft::net::dial(debugging.local_address()).value();
  if (!client.write("GET /debug/pprof/profile?seconds=500 HTTP/1.1\r\nHost: localhost\r\n\r\n")) return 1;
  while (!weft::debug::goroutine_dump().contains("weft_debug")) weft::sleep_for(1ms);
  return dup(client.native_handle()) >= 0 ? 0 : 1;  // so that the client does not leave first
}
