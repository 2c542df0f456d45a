// Writing JSON.
#pragma once

#include <chrono>
#include <concepts>
#include <functional>
#include <initializer_list>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

namespace weft::debug {

// The text of one value.
class json {
 public:
  json() = default;
  // Any bytes: those that are not UTF-8 become U+FFFD. The result is safe inside HTML too.
  json(std::string_view text);
  json(const std::string& text) : json(std::string_view{text}) {}
  // null unless it is finite.
  json(double number);
  json(std::integral auto number) : text_(std::to_string(number)) {}
  // In seconds.
  json(std::chrono::nanoseconds length) : json(std::chrono::duration<double>{length}.count()) {}

  [[nodiscard]] static json object(std::initializer_list<std::pair<std::string_view, json>> members);

  template <std::ranges::input_range Range, class Convert = std::identity>
  [[nodiscard]] static json array(Range&& elements, Convert convert = {}) {
    json list;
    list.text_ = '[';
    for (const auto& each : elements) list.add(json{std::invoke(convert, each)}.text_);
    list.text_ += ']';
    return list;
  }

  [[nodiscard]] const std::string& text() const noexcept { return text_; }

 private:
  void add(std::string_view element) { text_.append(text_.size() > 1 ? "," : "").append(element); }

  std::string text_ = "null";
};

}  // namespace weft::debug
