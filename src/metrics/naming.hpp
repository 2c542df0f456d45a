// The rules for names, labels and bounds. Whatever enters the registry or a report has passed them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weft/metrics.hpp>

namespace weft::metrics::detail {

// Throws usage_error: the metric `name` has `fault`.
[[noreturn]] void reject(std::string_view name, std::string_view fault);

// Checks the names, then sorts the labels, repairs their values and drops the empty ones.
[[nodiscard]] label_set checked_labels(kind type, std::string_view name, label_set labels);

void check_bounds(std::string_view name, const std::vector<double>& bounds);

[[nodiscard]] std::string_view kind_name(kind type) noexcept;

struct label_order {
  [[nodiscard]] bool operator()(const label_set& left, const label_set& right) const noexcept;
};

// Throws usage_error if a family's lines could be taken for those of another in `families`, a map from names to
// things with a `type`.
template <class Families>
void check_name_is_free(const Families& families, kind type, const std::string& name) {
  if (const auto same = families.find(name); same != families.end()) {
    if (same->second.type != type) reject(name, "is already a " + std::string{kind_name(same->second.type)});
    return;
  }
  for (const std::string_view suffix : {"_bucket", "_sum", "_count"}) {
    if (type == kind::histogram && families.contains(name + std::string{suffix})) {
      reject(name, "needs the name " + name + std::string{suffix} + ", which is taken");
    }
    if (!name.ends_with(suffix)) continue;
    const auto stem = families.find(name.substr(0, name.size() - suffix.size()));
    if (stem != families.end() && stem->second.type == kind::histogram) {
      reject(name, "is part of the histogram " + stem->first);
    }
  }
}

}  // namespace weft::metrics::detail
