// Status codes. They are plain integers, as on the wire.
#pragma once

#include <string_view>

namespace weft::http {

// The reason phrase of a registered code, such as "Not Found" for 404. Empty for any other.
[[nodiscard]] std::string_view status_text(int status) noexcept;

}  // namespace weft::http
