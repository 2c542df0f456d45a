// Checks names, labels and bounds.
#include "metrics/naming.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

#include "metrics/user_text.hpp"

namespace weft::metrics::detail {
namespace {

bool is_identifier(std::string_view name, bool allows_colon) noexcept {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_allowed = [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c) || (c == ':' && allows_colon);
  };
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_allowed);
}

}  // namespace

void reject(std::string_view name, std::string_view fault) {
  throw usage_error{"weft: the metric " + in_quotes(name) + ' ' + std::string{fault}};
}

label_set checked_labels(kind type, std::string_view name, label_set labels) {
  if (!is_identifier(name, true)) reject(name, "has a bad name: use letters, digits, _ and :, and no digit first");
  for (label& each : labels) {
    if (!is_identifier(each.name, false)) {
      reject(name, "has a bad label name " + in_quotes(each.name) + ": use letters, digits and _, and no digit first");
    }
    if (each.name.starts_with("__") || (type == kind::histogram && each.name == "le")) {
      reject(name, "has the label " + in_quotes(each.name) + ", a name that Prometheus reserves");
    }
    each.value = valid_utf8(each.value);
  }
  std::ranges::sort(labels, {}, &label::name);
  if (const auto twice = std::ranges::adjacent_find(labels, {}, &label::name); twice != labels.end()) {
    reject(name, "has the label " + in_quotes(twice->name) + " twice");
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
