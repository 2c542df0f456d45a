// Percent-encoding, and the name=value pairs of a query or a form. No call waits.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::http {

// Escapes every byte but letters, digits and "-._~", so the result fits a path's segment or a query's name or value.
[[nodiscard]] std::string percent_encode(std::string_view text);
// Empty if a '%' is not followed by two hexadecimal digits. A '+' stays one.
[[nodiscard]] std::optional<std::string> percent_decode(std::string_view text);

// Decoded pairs, in order. Names are compared exactly, and may repeat.
class query {
 public:
  using entry = std::pair<std::string, std::string>;

  query() noexcept = default;
  query(std::initializer_list<entry> entries) : entries_(entries) {}

  // Reads "a=1&b=two+words", as it follows the '?' or fills an application/x-www-form-urlencoded body. As in a
  // browser, a '%' that starts no escape stands for itself.
  [[nodiscard]] static query parse(std::string_view text);
  // What parse() reads.
  [[nodiscard]] std::string to_string() const;

  void add(std::string name, std::string value) { entries_.emplace_back(std::move(name), std::move(value)); }

  // The first value of that name.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const noexcept;
  // The same, but empty if there is none.
  [[nodiscard]] std::string_view get(std::string_view name) const noexcept { return find(name).value_or(""); }
  [[nodiscard]] std::vector<std::string_view> get_all(std::string_view name) const;
  [[nodiscard]] bool contains(std::string_view name) const noexcept { return find(name).has_value(); }

  [[nodiscard]] std::vector<entry>::const_iterator begin() const noexcept { return entries_.begin(); }
  [[nodiscard]] std::vector<entry>::const_iterator end() const noexcept { return entries_.end(); }

 private:
  std::vector<entry> entries_;
};

}  // namespace weft::http
