// What the echo and chat servers share: the command line, accepting, and stopping on Ctrl-C.
#pragma once

#include <weft/weft.hpp>

#include <concepts>
#include <iostream>
#include <span>
#include <string_view>
#include <utility>

namespace example {

// Runs `serve(ctx, conn)` as a goroutine for each connection. SIGINT or SIGTERM ends `ctx`; once they have all
// returned, so does this, with the exit status.
int run_server(std::span<char*> arguments, std::string_view default_address,
               std::invocable<const weft::context&, const weft::net::tcp_conn&> auto serve) {
  if (arguments.size() > 2) {
    std::cerr << "usage: " << arguments[0] << " [HOST:PORT]\n";
    return 2;
  }
  const std::string_view address = arguments.size() == 2 ? arguments[1] : default_address;
  return weft::run([&] {
    const weft::signal_context interrupt;
    const weft::context ctx = weft::with_cancel(interrupt.context());
    const auto listener = weft::net::listen(address);
    if (!listener) {
      std::cerr << "cannot listen on " << address << ": " << listener.error().message() << '\n';
      return 1;
    }
    std::cout << "listening on " << listener->local_address() << '\n' << std::flush;

    weft::wait_group connections;
    auto accepted = listener->accept(ctx);
    for (; accepted; accepted = listener->accept(ctx)) {
      connections.go([&, conn = std::move(*accepted)] { serve(ctx, conn); });
    }
    const bool interrupted = accepted.error() == std::errc::operation_canceled;
    if (!interrupted) std::cerr << "cannot accept: " << accepted.error().message() << '\n';
    listener->close();
    ctx.cancel();
    connections.wait();
    std::cout << "stopped\n";
    return interrupted ? 0 : 1;
  });
}

}  // namespace example
