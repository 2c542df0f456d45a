// What a cache that all users share may keep and reuse: a cautious subset of RFC 9111. No call waits.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <weft/http/headers.hpp>

namespace gateway {

// Whether a GET with these fields has an answer that is the same for everyone, and may be stored.
[[nodiscard]] bool is_shareable(const weft::http::headers& request, std::span<const std::string> private_headers);

// The age below which the client takes a stored answer.
[[nodiscard]] std::chrono::seconds age_limit(const weft::http::headers& request);

// How much longer the response may be reused. Not positive if it must not be stored.
[[nodiscard]] std::chrono::seconds time_to_live(int status, const weft::http::headers& response);

// The request's values of the fields in `varying`'s Vary. Two requests give the same text only if they agree in all.
[[nodiscard]] std::string variant_of(const weft::http::headers& request, const weft::http::headers& varying);

// Empty unless it is all digits. A huge number is cut to about 68 years.
[[nodiscard]] std::optional<std::chrono::seconds> parse_seconds(std::string_view text);

}  // namespace gateway
