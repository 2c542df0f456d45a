// weft's error category, and the throws that inlined code keeps out of line.
#include <string>

#include <weft/error.hpp>

#include "os/immortal.hpp"

namespace weft {
namespace {

class category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft"; }
  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::closed: return "closed";
      case errc::missing_port: return "the address has no port; write host:port";
      case errc::invalid_port: return "the address's port is not a number from 0 to 65535";
      case errc::invalid_host:
        return "the address's host is malformed; write a name, an IPv4 address, or an IPv6 address in brackets";
      case errc::invalid_socket_path: return "a Unix socket's path must have 1 to 107 bytes, none of them null";
    }
    return "unknown weft error";
  }
  [[nodiscard]] std::error_condition default_error_condition(int code) const noexcept override {
    const auto cause = static_cast<errc>(code);
    if (cause >= errc::missing_port && cause <= errc::invalid_socket_path) return std::errc::invalid_argument;
    return {code, *this};
  }
};

constinit const os::immortal<category> the_category;

}  // namespace

const std::error_category& error_category() noexcept { return the_category.instance; }

void detail::throw_usage_error(const char* message) { throw usage_error{message}; }
void detail::throw_send_on_closed() { throw closed_channel_error{"weft: send on a closed channel"}; }

}  // namespace weft
