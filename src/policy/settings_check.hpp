// Refuses an impossible setting, with a message that names the object and the setting.
#pragma once

#include <string>
#include <string_view>

#include <weft/error.hpp>

#include "metrics/user_text.hpp"

namespace weft::policy {

// False for NaN too.
[[nodiscard]] constexpr bool is_fraction(double value) noexcept { return value >= 0 && value <= 1; }

struct settings_check {
  // Throws usage_error with `fault` unless `holds`.
  void operator()(bool holds, std::string_view fault) const {
    if (holds) return;
    throw usage_error{"weft: " + std::string{kind} + ' ' + metrics::detail::in_quotes(name) + ": " + prefix +
                      std::string{fault}};
  }

  std::string_view kind;
  std::string_view name;
  std::string prefix{};
};

}  // namespace weft::policy
