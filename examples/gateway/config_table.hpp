// Typed values from TOML tables. Every refusal is a config_error with the value's line, and no key goes unread.
#pragma once

#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "config.hpp"

namespace gateway {

// One value, and the key that it stands under.
class setting {
 public:
  setting(const toml::node& node, std::string_view key) noexcept : node_(&node), key_(key) {}

  [[nodiscard]] std::size_t line() const noexcept { return node_->source().begin.line; }

  [[noreturn]] void refuse(const std::string& fault) const {
    throw config_error{line(), '"' + std::string{key_} + "\" " + fault};
  }

  [[nodiscard]] bool flag() const {
    if (!node_->is_boolean()) refuse("must be true or false, without quotes");
    return node_->as_boolean()->get();
  }

  // Without the spaces around it.
  [[nodiscard]] std::string text() const {
    if (!node_->is_string()) refuse("must be text in quotes");
    const std::string& whole = node_->as_string()->get();
    const std::size_t first = whole.find_first_not_of(blanks);
    if (first == std::string::npos) refuse("is empty");
    return whole.substr(first, whole.find_last_not_of(blanks) + 1 - first);
  }

  // Whether it is that text, in any case.
  [[nodiscard]] bool is(const std::string& word) const { return lower_case(text()) == lower_case(word); }

  [[nodiscard]] int number(int least, int most = 1'000'000) const {
    const std::optional<std::int64_t> value = node_->value_exact<std::int64_t>();
    if (!value || *value < least || *value > most) {
      refuse("must be a whole number from " + std::to_string(least) + " to " + std::to_string(most) +
             ", without quotes");
    }
    return static_cast<int>(*value);
  }

  [[nodiscard]] std::size_t count(int least) const { return static_cast<std::size_t>(number(least)); }

  [[nodiscard]] weft::time_limit duration() const {
    return std::chrono::duration<double>{
        quantity({{"ms", 1e-3}, {"s", 1}, {"sec", 1}, {"m", 60}, {"min", 60}, {"h", 3600}},
                 R"(must be a time with its unit, such as "250ms", "5s", "2min" or "1h")")};
  }

  [[nodiscard]] weft::time_limit timeout() const {
    if (duration().length().count() == 0) refuse("must be longer than 0");
    return duration();
  }

  [[nodiscard]] std::size_t bytes() const {
    if (const std::int64_t plain = node_->value_exact<std::int64_t>().value_or(-1); plain >= 0) {
      return static_cast<std::size_t>(plain);
    }
    return static_cast<std::size_t>(
        quantity({{"b", 1}, {"kb", 1e3}, {"mb", 1e6}, {"gb", 1e9}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}},
                 R"(must be a number of bytes, or a size such as "64KiB", "16MiB" or "1GB")"));
  }

  [[nodiscard]] weft::priority priority() const {
    if (is("urgent")) return weft::priority::urgent;
    if (is("batch")) return weft::priority::batch;
    if (!is("normal")) refuse(R"(must be "urgent", "normal" or "batch")");
    return weft::priority::normal;
  }

  // A value that is no array is a list of one.
  [[nodiscard]] std::vector<setting> list() const {
    if (!node_->is_array()) return {*this};
    std::vector<setting> elements;
    for (const toml::node& each : *node_->as_array()) elements.emplace_back(each, key_);
    return elements;
  }

  [[nodiscard]] bool is_table() const noexcept { return node_->is_table(); }

  // Refuses a table with any other key. Call it before find() and need().
  void allow(std::initializer_list<std::string_view> keys) const {
    if (!is_table()) refuse("must be a table");
    for (const auto& [key, value] : *node_->as_table()) {
      if (std::ranges::count(keys, key.str()) != 0) continue;
      std::string cause = "unknown key \"" + std::string{key.str()} + "\"; " + title() + " takes";
      for (const std::string_view known : keys) cause.append(" ").append(known).append(",");
      cause.pop_back();
      throw config_error{key.source().begin.line, cause};
    }
  }

  // `key` must outlive the result.
  [[nodiscard]] std::optional<setting> find(std::string_view key) const {
    const toml::node* const found = node_->as_table()->get(key);
    return found != nullptr ? std::optional{setting{*found, key}} : std::nullopt;
  }

  [[nodiscard]] setting need(std::string_view key) const {
    const std::optional<setting> found = find(key);
    if (!found) throw config_error{line(), title() + " lacks \"" + std::string{key} + '"'};
    return *found;
  }

  // Empty if the key is not there.
  [[nodiscard]] std::vector<setting> list(std::string_view key) const {
    const std::optional<setting> found = find(key);
    return found ? found->list() : std::vector<setting>{};
  }

 private:
  static constexpr const char* blanks = " \t\r\n";

  [[nodiscard]] static std::string lower_case(std::string text) {
    for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return text;
  }

  [[nodiscard]] std::string title() const { return key_.empty() ? "the top level" : '[' + std::string{key_} + ']'; }

  // A number that is not negative and one of the units, in any case.
  [[nodiscard]] double quantity(std::initializer_list<std::pair<std::string_view, double>> units,
                                const std::string& fault) const {
    if (!node_->is_string()) refuse(fault);
    const std::string typed = lower_case(text());
    double amount = -1;
    const char* const end = typed.data() + typed.size();
    std::string_view unit{std::from_chars(typed.data(), end, amount).ptr, end};
    unit.remove_prefix(std::min(unit.find_first_not_of(blanks), unit.size()));
    for (const auto& [name, factor] : units) {
      if (unit == name && amount >= 0 && amount * factor < 1e18) return amount * factor;
    }
    refuse(fault);
  }

  const toml::node* node_;
  std::string_view key_;
};

}  // namespace gateway
