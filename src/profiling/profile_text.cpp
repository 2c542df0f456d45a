// A profile as Go prints one for `debug=1`.
#include <algorithm>

#include <weft/debug/profile.hpp>

#include "diag/dump_text.hpp"
#include "metrics/user_text.hpp"

namespace weft::debug {
namespace {

using diag::hexadecimal;
using metrics::detail::append_printable;

std::string values_text(profile_kind kind, const std::vector<std::int64_t>& values) {
  const auto value = [&](std::size_t index) { return std::to_string(values.at(index)); };
  switch (kind) {
    case profile_kind::block:
    case profile_kind::mutex: return value(1) + ' ' + value(0);
    case profile_kind::heap:
    case profile_kind::allocs: return value(2) + ": " + value(3) + " [" + value(0) + ": " + value(1) + ']';
    default: return value(0);
  }
}

// Every value is scaled up already, and each heading says so in its own way.
std::string heading(const profile& whole) {
  std::vector<std::int64_t> sums(whole.types.size());
  for (const profile::sample& each : whole.samples) {
    std::ranges::transform(sums, each.values, sums.begin(), std::plus{});
  }
  const std::string total = values_text(whole.kind, sums);
  switch (whole.kind) {
    case profile_kind::block: return "--- contention:\ncycles/second=1000000000\n";
    case profile_kind::mutex: return "--- mutex:\ncycles/second=1000000000\nsampling period=1\n";
    case profile_kind::heap:
    case profile_kind::allocs: return "heap profile: " + total + " @ heapprofile\n";
    case profile_kind::cpu: return "cpu profile: total " + total + '\n';
    default: return std::string{debug::to_string(whole.kind)} + " profile: total " + total + '\n';
  }
}

void append_frame(std::string& text, const frame& place) {
  text.append("#\t").append(hexadecimal{place.address}.view()) += '\t';
  append_printable(text, place.function);
  text.append("+").append(hexadecimal{place.offset}.view()) += '\t';
  append_printable(text, place.file.empty() ? "?" : std::string_view{place.file});
  text.append(":").append(std::to_string(place.line)) += '\n';
}

}  // namespace

std::string profile::text() const {
  std::string text = heading(*this);
  for (const sample& each : samples) {
    text.append(values_text(kind, each.values)).append(" @");
    for (const frame& place : each.stack->frames) {
      // The list is of return addresses.
      if (!place.inlined || &place == &each.stack->frames.back()) {
        text.append(" ").append(hexadecimal{place.address + 1}.view());
      }
    }
    text += '\n';
    if (!each.labels.empty()) {
      diag::append_labels(text += "# labels: ", each.labels);
      text += '\n';
    }
    for (const frame& place : each.stack->frames) append_frame(text, place);
    text += '\n';
  }
  return text;
}

}  // namespace weft::debug
