// Prometheus's text format, version 0.0.4.
#include <array>
#include <charconv>
#include <cmath>

#include <weft/metrics.hpp>

#include "metrics/naming.hpp"

namespace weft::metrics {
namespace {

// The shortest text that reads back as `number`. Whole numbers have no exponent while they are exact.
std::string number_text(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "+Inf" : "-Inf";
  const bool is_whole = std::abs(number) <= 0x1p53 && number == std::trunc(number);
  std::array<char, 32> digits{};
  const auto format = is_whole ? std::chars_format::fixed : std::chars_format::general;
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, format).ptr};
}

// `special` lists the characters that get a backslash.
void append_escaped(std::string& out, std::string_view text, std::string_view special) {
  for (const char character : text) {
    if (special.contains(character)) out += '\\';
    out += character == '\n' ? 'n' : character;
  }
}

void append_sample(std::string& out, std::string_view name, const label_set& labels, double value) {
  out += name;
  for (const label& each : labels) {
    out.append(&each == &labels.front() ? "{" : ",").append(each.name).append("=\"");
    append_escaped(out, each.value, "\\\n\"");
    out += '"';
  }
  out.append(labels.empty() ? " " : "} ").append(number_text(value)).append("\n");
}

void append_histogram(std::string& out, const std::string& name, const series& sample) {
  const distribution& observed = sample.observed;
  label_set labels = sample.labels;
  labels.push_back({"le", {}});
  double so_far = 0;
  for (std::size_t bucket = 0; bucket < observed.counts.size(); ++bucket) {
    so_far += static_cast<double>(observed.counts[bucket]);
    labels.back().value = number_text(bucket < observed.bounds.size() ? observed.bounds[bucket] : HUGE_VAL);
    append_sample(out, name + "_bucket", labels, so_far);
  }
  append_sample(out, name + "_sum", sample.labels, observed.sum);
  append_sample(out, name + "_count", sample.labels, so_far);
}

}  // namespace

std::string prometheus_text(const std::vector<family>& families) {
  std::string out;
  for (const family& each : families) {
    if (!each.help.empty()) {
      out.append("# HELP ").append(each.name).append(" ");
      append_escaped(out, each.help, "\\\n");
      out += '\n';
    }
    out.append("# TYPE ").append(each.name).append(" ").append(detail::kind_name(each.kind)).append("\n");
    for (const series& sample : each.series) {
      if (each.kind == kind::histogram) {
        append_histogram(out, each.name, sample);
      } else {
        append_sample(out, each.name, sample.labels, sample.value);
      }
    }
  }
  return out;
}

}  // namespace weft::metrics
