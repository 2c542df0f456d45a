// When in doubt, each rule says no: a miss costs time, and a wrong hit shows one user's data to another.
#include "cache_rules.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

namespace gateway {
namespace {

using namespace std::chrono_literals;
using weft::http::headers;

constexpr std::array credential_fields{"Authorization", "Proxy-Authorization", "Cookie", "X-Api-Key"};
// These ask for a part, or for nothing, which is the back end's to judge.
constexpr std::array condition_fields{"Range", "If-Match", "If-None-Match", "If-Modified-Since", "If-Unmodified-Since"};
// The first matches no request, and the others describe the client, whose address the cache does not look at.
constexpr std::array unmatchable_fields{"*", "X-Forwarded-For", "Forwarded", "X-Real-IP"};
constexpr std::array stored_statuses{200, 203, 301, 308, 404, 410};

bool says(const headers& fields, std::string_view directive) {
  return fields.find_directive("Cache-Control", directive).has_value();
}

}  // namespace

std::optional<std::chrono::seconds> parse_seconds(std::string_view text) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  std::uint32_t count = INT32_MAX;  // stays if the number does not fit
  std::from_chars(text.begin(), text.end(), count);
  return std::chrono::seconds{std::min<std::uint32_t>(count, INT32_MAX)};
}

bool is_shareable(const headers& request, std::span<const std::string> private_headers) {
  const auto is_there = [&](std::string_view name) { return request.contains(name); };
  return std::ranges::none_of(credential_fields, is_there) && std::ranges::none_of(private_headers, is_there) &&
         std::ranges::none_of(condition_fields, is_there) && !says(request, "no-store");
}

std::chrono::seconds age_limit(const headers& request) {
  if (says(request, "no-cache") || request.has_token("Pragma", "no-cache")) return 0s;
  const std::optional<std::string_view> limit = request.find_directive("Cache-Control", "max-age");
  return limit ? parse_seconds(*limit).value_or(0s) : std::chrono::seconds::max();
}

std::chrono::seconds time_to_live(int status, const headers& response) {
  if (std::ranges::count(stored_statuses, status) == 0 || response.contains("Set-Cookie") ||
      says(response, "private") || says(response, "no-store") || says(response, "no-cache") ||
      std::ranges::any_of(unmatchable_fields, [&](const char* name) { return response.has_token("Vary", name); })) {
    return 0s;
  }
  std::optional<std::string_view> lifetime = response.find_directive("Cache-Control", "s-maxage");
  if (!lifetime) lifetime = response.find_directive("Cache-Control", "max-age");
  const std::optional<std::chrono::seconds> age = parse_seconds(response.find("Age").value_or("0"));
  return lifetime && age ? parse_seconds(*lifetime).value_or(0s) - *age : 0s;
}

// No value holds a line break or a NUL, so those can separate them.
std::string variant_of(const headers& request, const headers& varying) {
  // What the back end saw: a field that Connection names never reached it.
  headers forwarded = request;
  forwarded.erase_hop_by_hop();
  std::string text;
  for (const std::string_view name : varying.get_list("Vary")) {
    text.append("\n").append(name);
    for (const std::string_view value : forwarded.get_all(name)) text.append(1, '\0').append(value);
  }
  return text;
}

}  // namespace gateway
