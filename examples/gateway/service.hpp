// The life of a running gateway: its three servers, its readiness, and its drain.
#pragma once

#include <weft/http/router.hpp>

#include "config.hpp"

namespace gateway {

// Serves until SIGTERM or SIGINT, and drains. Returns whether every request was finished. Throws std::system_error if
// it cannot listen.
[[nodiscard]] bool serve(const config& settings, const weft::http::router& traffic);

}  // namespace gateway
