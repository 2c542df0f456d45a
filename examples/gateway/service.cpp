// Traffic, probes and the debug page each have a port, so that each can be opened to other callers.
#include "service.hpp"

#include <sys/resource.h>

#include <atomic>
#include <iostream>
#include <syncstream>
#include <utility>

#include <weft/debug/server.hpp>
#include <weft/http/policy.hpp>
#include <weft/metrics.hpp>
#include <weft/weft.hpp>

#include "log.hpp"

namespace gateway {
namespace {

namespace http = weft::http;

// Each request takes two descriptors, and the usual soft limit is 1,024.
void allow_all_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// The path is as it was sent, so it holds no line break; the query is left out, since it may hold secrets.
void log_access(const http::exchange_report& report) {
  std::osyncstream line{std::cout};
  line << report.remote_address << ' ';
  if (report.request != nullptr) {
    line << report.request->method() << ' ' << report.request->raw_path();
  } else {
    line << "- -";
  }
  line << ' ' << report.status << ' ' << report.body_size << ' '
       << std::chrono::duration_cast<std::chrono::microseconds>(report.duration).count() << "us\n"
       << std::flush;
}

// Readiness does not depend on the back ends or on Redis: their failure would take every gateway out at once.
http::router admin_routes(const std::atomic<bool>& is_draining) {
  http::router admin;
  admin.use(http::prioritize(http::by_route({}, weft::priority::urgent)));
  admin.handle("GET /healthz", [](http::request&, http::response_writer& out) { return out.send_text(200, "ok\n"); });
  admin.handle("GET /readyz", [&is_draining](http::request&, http::response_writer& out) {
    return is_draining ? out.send_text(503, "draining\n") : out.send_text(200, "ready\n");
  });
  admin.handle("GET /metrics", [](http::request&, http::response_writer& out) {
    return out.send(200, weft::metrics::prometheus_content_type, weft::metrics::prometheus_text());
  });
  return admin;
}

template <class Server>
Server listening(weft::result<Server> started, const char* key, const std::string& address) {
  if (!started) throw std::system_error{started.error(), "cannot listen on " + address + " (\"" + key + "\")"};
  return std::move(*started);
}

}  // namespace

bool serve(const config& settings, const http::router& traffic) {
  allow_all_descriptors();
  weft::signal_context stop;
  std::atomic<bool> is_draining{false};

  http::server_options options = settings.server;
  options.name = "gateway";
  if (settings.access_log) options.observer = log_access;
  const auto debug = listening(weft::debug::serve(settings.debug), "debug", settings.debug);
  auto server = listening(http::serve(settings.listen, traffic, options), "listen", settings.listen);
  // Last, so that it is never ready too soon.
  const auto admin =
      listening(http::serve(settings.admin, admin_routes(is_draining), {.name = "admin"}), "admin", settings.admin);
  log("listening on ", server.local_address(), ", admin on ", admin.local_address(), ", debug page at http://",
      debug.local_address(), "/debug/weft");

  const bool is_terminated = stop.channel().recv() == SIGTERM;
  stop.stop();  // a second signal ends the process at once
  is_draining = true;
  log("draining");
  // Load balancers go on sending until they have noticed. Whoever presses Ctrl-C has none.
  if (is_terminated) weft::sleep_for(settings.drain_delay.length());
  const weft::result<void> drained = server.shutdown(settings.drain_timeout);
  log(drained ? "stopped" : "the drain's timeout ran out, and unfinished requests were cut off");
  return drained.has_value();
}

}  // namespace gateway
