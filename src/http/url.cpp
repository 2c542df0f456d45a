// Splitting, checking and joining URLs, as RFC 3986 has it.
#include <weft/http/url.hpp>

#include <algorithm>

#include <weft/http/query.hpp>
#include <weft/net/address.hpp>

#include "framing.hpp"
#include "text.hpp"

namespace weft::http {
namespace {

using std::unexpected;

constexpr character_set scheme_characters{"+-."};
constexpr character_set name_characters{"-._"};
constexpr character_set resource_characters{"-._~!$&'()*+,;=:@/?%[]"};

std::uint16_t usual_port(bool is_secure) noexcept { return is_secure ? 443 : 80; }

// Empty if the text does not open with one.
std::string_view scheme_of(std::string_view text) noexcept {
  const std::string_view first = text.substr(0, text.find(':'));
  return first.size() != text.size() && scheme_characters.has_all(first) ? first : std::string_view{};
}

bool has_control(std::string_view text) noexcept {
  return std::ranges::any_of(text, [](char letter) { return is_control(letter) || letter == '\t'; });
}

void append_escaped(std::string& to, std::string_view text) {
  if (resource_characters.has_all(text)) {
    to += text;
    return;
  }
  for (const char& letter : text) {
    to += resource_characters.has(letter) ? std::string{letter} : percent_encode({&letter, 1});
  }
}

// `path` starts with a slash.
std::string without_dot_segments(std::string_view path) {
  std::string kept;
  while (!path.empty()) {
    const std::string_view segment = path.substr(0, path.find('/', 1));
    path.remove_prefix(segment.size());
    if (segment != "/." && segment != "/..") {
      kept += segment;
      continue;
    }
    if (segment == "/.." && !kept.empty()) kept.erase(kept.rfind('/'));
    if (path.empty()) kept += '/';
  }
  return kept;
}

// What is between the brackets, in which the zone follows "%25".
std::optional<std::string> ipv6_host(std::string_view text) {
  const std::optional<std::string> decoded = percent_decode(text);
  if (!decoded || !decoded->contains(':')) return std::nullopt;
  std::string_view zone = *decoded;
  std::string host{take_until(zone, '%')};
  if (!text.starts_with(host) || !net::address::parse("[" + host + "]:0")) return std::nullopt;
  std::ranges::transform(host, host.begin(), to_lower);
  if (host.size() == decoded->size()) return host;
  if (zone.empty() || !name_characters.has_all(zone)) return std::nullopt;
  return host.append("%").append(zone);
}

std::optional<std::string> named_host(std::string_view text) {
  if (text.empty() || !name_characters.has_all(text)) return std::nullopt;
  std::string host{text};
  std::ranges::transform(host, host.begin(), to_lower);
  return host;
}

}  // namespace

result<url> url::parse(std::string_view text) {
  text = trim(text);
  const std::string_view scheme = scheme_of(text);
  const bool is_secure = equal_ignoring_case(scheme, "https");
  if ((!is_secure && !equal_ignoring_case(scheme, "http")) || !text.substr(scheme.size()).starts_with("://")) {
    return unexpected{make_error_code(errc::unsupported_scheme)};
  }
  return parse_after_scheme(is_secure, text.substr(scheme.size() + 3));
}

result<url> url::parse_after_scheme(bool is_secure, std::string_view text) {
  url parsed;
  parsed.is_secure_ = is_secure;
  const std::string_view authority = text.substr(0, text.find_first_of("/?#"));
  result<void> outcome = parsed.set_authority(authority);
  if (outcome) outcome = parsed.set_resource(text.substr(authority.size()));
  if (!outcome) return unexpected{outcome.error()};
  return parsed;
}

result<void> url::set_authority(std::string_view text) {
  // A browser would end the host at a backslash, and so see another host than this does.
  if (has_control(text) || text.contains('\\')) return unexpected{make_error_code(errc::bad_url)};
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    const std::string_view written = text.substr(0, at);
    credentials_ = percent_decode(written);
    if (!credentials_) return unexpected{make_error_code(errc::bad_url)};
    if (!written.contains(':')) *credentials_ += ':';
    text.remove_prefix(at + 1);
  }

  const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  const std::string_view host = text.substr(0, colon);
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  std::optional<std::string> checked = is_bracketed ? ipv6_host(host.substr(1, host.size() - 2)) : named_host(host);
  if (!checked) return unexpected{make_error_code(weft::errc::invalid_host)};
  host_ = std::move(*checked);

  const std::string_view digits = text.substr(std::min(host.size() + 1, text.size()));
  const std::uint64_t port = digits.empty() ? usual_port(is_secure_) : parse_decimal(digits).value_or(UINT64_MAX);
  if (port > UINT16_MAX) return unexpected{make_error_code(weft::errc::invalid_port)};
  port_ = static_cast<std::uint16_t>(port);
  return {};
}

result<void> url::set_resource(std::string_view text) {
  if (has_control(text)) return unexpected{make_error_code(errc::bad_url)};
  const std::string_view target = take_until(text, '#');
  target_.assign(target.starts_with('/') ? 0 : 1, '/');
  append_escaped(target_, target);
  fragment_.clear();
  append_escaped(fragment_, text);
  return {};
}

result<url> url::resolve(std::string_view reference) const {
  reference = trim(reference);
  result<url> found = *this;
  if (!scheme_of(reference).empty()) {
    found = parse(reference);
  } else if (reference.starts_with("//")) {
    found = parse_after_scheme(is_secure_, reference.substr(2));
  } else {
    std::string joined;
    if (reference.empty() || reference.starts_with('#')) {
      joined = target_;
    } else if (reference.starts_with('?')) {
      joined = path();
    } else if (!reference.starts_with('/')) {
      joined = path().substr(0, path().rfind('/') + 1);
    }
    if (const result<void> set = found->set_resource(joined.append(reference)); !set) return unexpected{set.error()};
  }
  if (found) found->target_.replace(0, found->path().size(), without_dot_segments(found->path()));
  return found;
}

std::string_view url::path() const noexcept { return std::string_view{target_}.substr(0, target_.find('?')); }

std::string_view url::query() const noexcept {
  std::string_view rest = target_;
  take_until(rest, '?');
  return rest;
}

std::string url::written_authority(std::string_view zone_mark, bool always_port) const {
  std::string text;
  if (host_.contains(':')) {
    std::string_view zone = host_;
    text.append("[").append(take_until(zone, '%'));
    if (!zone.empty() && !zone_mark.empty()) text.append(zone_mark).append(zone);
    text += ']';
  } else {
    text = host_;
  }
  if (always_port || port_ != usual_port(is_secure_)) append_number(text += ':', port_);
  return text;
}

std::string url::host_and_port() const { return written_authority("%", true); }

std::string url::authority() const { return written_authority("", false); }

std::string url::to_string() const {
  std::string text{scheme()};
  text.append("://").append(written_authority("%25", false)).append(target_);
  if (!fragment_.empty()) text.append("#").append(fragment_);
  return text;
}

}  // namespace weft::http
