// Refuses an impossible setting, with a message that names the object and the setting.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include <weft/error.hpp>

#include "os/log.hpp"

namespace weft::policy {

struct settings_check {
  // Throws usage_error with `fault` unless `holds`.
  void operator()(bool holds, std::string_view fault) const {
    if (holds) return;
    std::string message = "weft: " + std::string{kind} + " \"";
    std::array<char, 4> space{};
    for (const char& character : name) message += os::printable(character, space);
    throw usage_error{message.append("\": ").append(prefix).append(fault)};
  }

  std::string_view kind;
  std::string_view name;
  std::string prefix{};
};

}  // namespace weft::policy
