// Checks names, labels and bounds, and repairs text that is not UTF-8.
#include "metrics/naming.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <tuple>

#include "os/log.hpp"

namespace weft::metrics::detail {
namespace {

std::string quoted(std::string_view text) {
  std::string shown = "\"";
  std::array<char, 4> space{};
  for (const char& character : text) shown += os::printable(character, space);
  return shown + '"';
}

bool is_identifier(std::string_view name, bool allows_colon) noexcept {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_allowed = [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c) || (c == ':' && allows_colon);
  };
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_allowed);
}

// The length of the character that starts `text`, or 0 if it is cut short, overlong, a surrogate or out of range.
std::size_t character_length(std::string_view text) noexcept {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  unsigned code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = (code << 6U) | static_cast<unsigned>(byte & 0x3F);
  }
  constexpr std::array<unsigned, 3> least{0x80, 0x800, 0x10000};
  return code >= least[length - 2] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

}  // namespace

void reject(std::string_view name, std::string_view fault) {
  throw usage_error{"weft: the metric " + quoted(name) + ' ' + std::string{fault}};
}

std::string valid_utf8(std::string_view text) {
  std::string repaired;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    repaired += length == 0 ? "\xEF\xBF\xBD" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return repaired;
}

label_set checked_labels(kind type, std::string_view name, label_set labels) {
  if (!is_identifier(name, true)) reject(name, "has a bad name: use letters, digits, _ and :, and no digit first");
  for (label& each : labels) {
    if (!is_identifier(each.name, false)) {
      reject(name, "has a bad label name " + quoted(each.name) + ": use letters, digits and _, and no digit first");
    }
    if (each.name.starts_with("__") || (type == kind::histogram && each.name == "le")) {
      reject(name, "has the label " + quoted(each.name) + ", a name that Prometheus reserves");
    }
    each.value = valid_utf8(each.value);
  }
  std::ranges::sort(labels, {}, &label::name);
  if (const auto twice = std::ranges::adjacent_find(labels, {}, &label::name); twice != labels.end()) {
    reject(name, "has the label " + quoted(twice->name) + " twice");
  }
  std::erase_if(labels, [](const label& each) { return each.value.empty(); });
  return labels;
}

void check_bounds(std::string_view name, const std::vector<double>& bounds) {
  if (!std::ranges::all_of(bounds, [](double bound) { return std::isfinite(bound); }) ||
      std::ranges::adjacent_find(bounds, std::greater_equal{}) != bounds.end()) {
    reject(name, "needs bounds that are finite and rising");
  }
}

std::string_view kind_name(kind type) noexcept {
  if (type == kind::counter) return "counter";
  return type == kind::gauge ? "gauge" : "histogram";
}

bool label_order::operator()(const label_set& left, const label_set& right) const noexcept {
  return std::ranges::lexicographical_compare(left, right, [](const label& first, const label& second) {
    return std::tie(first.name, first.value) < std::tie(second.name, second.value);
  });
}

}  // namespace weft::metrics::detail
