// The yardstick's `http-server` on weft::http.
#pragma once

#include <cstdint>
#include <string_view>

namespace bench {

inline constexpr std::string_view greeting = "Hello, World!";

void serve_hello(std::uint16_t port);

}  // namespace bench
