// Reading the environment, and the key=value list in WEFT_DEBUG.
#include "os/settings.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "os/log.hpp"
#include "os/text.hpp"

namespace weft::os {
namespace {

struct debug_key {
  std::string_view name;
  unsigned debug_settings::* field;
};

constexpr std::array debug_keys{debug_key{"schedtrace", &debug_settings::schedtrace},
                                debug_key{"scheddetail", &debug_settings::scheddetail},
                                debug_key{"netpolldebug", &debug_settings::netpolldebug}};

void report_unknown(std::string_view name) noexcept {
  message text;
  text << "WEFT_DEBUG has the unknown key \"" << untrusted{name} << "\"; ignoring it. The keys are:";
  for (const debug_key& key : debug_keys) text << " " << key.name;
  text.print();
}

void apply(debug_settings& settings, std::string_view entry, const char* variable, bool is_ours) noexcept {
  const std::size_t equals = std::min(entry.find('='), entry.size());
  const std::string_view name = trimmed(entry.substr(0, equals));
  const auto* const key =
      std::ranges::find_if(debug_keys, [name](const debug_key& each) { return equal_ignoring_case(each.name, name); });
  if (key == debug_keys.end()) {
    if (is_ours) report_unknown(name);
    return;
  }
  const bool has_value = equals != entry.size();
  const std::string_view value = has_value ? trimmed(entry.substr(equals + 1)) : "";
  if (has_value && value.empty()) return;
  if (const std::optional<unsigned> number = whole_number<unsigned>(value)) {
    settings.*key->field = *number;
    return;
  }
  (message{} << variable << " has \"" << untrusted{entry} << "\", whose value is not a whole number; using " << name
             << "=" << settings.*key->field)
      .print();
}

}  // namespace

std::string_view trimmed_variable(const char* name) noexcept {
  const char* const raw = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): weft never changes the environment
  return trimmed(raw != nullptr ? raw : "");
}

debug_settings read_debug_settings() noexcept {
  const bool is_ours = !trimmed_variable("WEFT_DEBUG").empty();
  const char* const variable = is_ours ? "WEFT_DEBUG" : "GODEBUG";
  debug_settings settings;
  for (std::string_view rest = trimmed_variable(variable); !rest.empty();) {
    const std::size_t comma = std::min(rest.find(','), rest.size());
    const std::string_view entry = trimmed(rest.substr(0, comma));
    if (!entry.empty()) apply(settings, entry, variable, is_ours);
    rest.remove_prefix(std::min(comma + 1, rest.size()));
  }
  return settings;
}

}  // namespace weft::os
