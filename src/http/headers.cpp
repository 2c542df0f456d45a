// The header map. Invariant: text_ is always fit for the wire, and lines_ covers it in order, without gaps.
#include <weft/http/headers.hpp>

#include <algorithm>
#include <cstring>

#include <weft/error.hpp>

#include "text.hpp"

namespace weft::http {
namespace {

constexpr std::size_t punctuation = 4;  // ": " and the line's end

[[noreturn, gnu::cold]] void refuse_name(std::string_view name) {
  std::string shown{name.substr(0, 64)};
  std::ranges::replace_if(shown, is_control, '?');
  throw usage_error{"weft: \"" + shown + "\" is no HTTP header name; use letters, digits and hyphens"};
}

// As take_until(list, ','), but it skips quoted strings.
std::string_view take_element(std::string_view& list) noexcept {
  std::size_t end = 0;
  for (bool is_quoted = false; end < list.size() && (is_quoted || list[end] != ','); ++end) {
    if (list[end] == '"') is_quoted = !is_quoted;
    if (is_quoted && list[end] == '\\') ++end;
  }
  const std::string_view element = list.substr(0, end);
  list.remove_prefix(std::min(end + 1, list.size()));
  return element;
}

}  // namespace

headers::headers(std::initializer_list<field> fields) {
  for (const field& each : fields) add(each.name, each.value);
}

void headers::append(std::string_view name, std::string_view value) {
  const std::size_t start = text_.size();
  const std::size_t end = start + name.size() + value.size() + punctuation;
  if (end > text_.capacity()) {
    // The arguments may point into the text, so it stays until they are copied.
    std::string grown;
    grown.reserve(std::max<std::size_t>(2 * end, 256));
    grown.append(text_).append(name).append(": ").append(value).append("\r\n");
    lines_.push_back({start, name.size(), value.size()});
    text_.swap(grown);
    return;
  }
  lines_.push_back({start, name.size(), value.size()});
  text_.resize_and_overwrite(end, [&](char* text, std::size_t /*room*/) {
    char* next = text + start;
    next += name.copy(next, name.size());
    *next++ = ':';
    *next++ = ' ';
    next += value.copy(next, value.size());
    *next++ = '\r';
    *next = '\n';
    return end;
  });
}

template <class Test>
std::size_t headers::erase_lines(Test unwanted) noexcept {
  std::size_t kept = 0;
  std::size_t end = 0;
  for (const line each : lines_) {
    if (unwanted(each)) continue;
    const std::size_t size = each.name_size + each.value_size + punctuation;
    if (end != each.start) std::memmove(&text_[end], &text_[each.start], size);
    lines_[kept++] = {end, each.name_size, each.value_size};
    end += size;
  }
  const std::size_t erased = lines_.size() - kept;
  lines_.resize(kept);
  text_.resize(end);
  return erased;
}

void headers::add(std::string_view name, std::string_view value) {
  if (!is_token(name)) refuse_name(name);
  value = trim(value);
  append(name, value);
  const auto value_end = text_.end() - 2;
  std::replace_if(value_end - static_cast<std::ptrdiff_t>(value.size()), value_end, is_control, ' ');
}

void headers::set(std::string_view name, std::string_view value) {
  const bool replaces = contains(name);
  add(name, value);
  if (!replaces) return;
  // The new field is the last, so its name stays in place until it is itself moved.
  const line added = lines_.back();
  erase_lines([&](const line& each) {
    return each.start != added.start && equal_ignoring_case(field_of(each).name, field_of(added).name);
  });
}

std::size_t headers::erase(std::string_view name) noexcept {
  if (!contains(name)) return 0;
  // `name` may point into the text, so nothing moves until all are marked. No real name is empty.
  for (line& each : lines_) {
    if (equal_ignoring_case(field_of(each).name, name)) each.name_size = 0;
  }
  return erase_lines([](const line& each) { return each.name_size == 0; });
}

void headers::erase_hop_by_hop() {
  std::string listed =
      "Connection,Keep-Alive,Proxy-Authenticate,Proxy-Authorization,Proxy-Connection,TE,Trailer,Transfer-Encoding,"
      "Upgrade";
  for (const std::string_view value : get_all("Connection")) listed.append(",").append(value);
  std::vector<std::string_view> names;
  for (std::string_view rest = listed; !rest.empty();) names.push_back(trim(take_until(rest, ',')));
  // Sorted, so that a header which names thousands of fields costs no quadratic time.
  const auto comes_before = [](std::string_view left, std::string_view right) {
    return std::ranges::lexicographical_compare(left, right, {}, to_lower, to_lower);
  };
  std::ranges::sort(names, comes_before);
  erase_lines([&](const line& each) { return std::ranges::binary_search(names, field_of(each).name, comes_before); });
}

std::optional<std::string_view> headers::find(std::string_view name) const noexcept {
  for (const field each : *this) {
    if (equal_ignoring_case(each.name, name)) return each.value;
  }
  return std::nullopt;
}

std::vector<std::string_view> headers::get_all(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const field each : *this) {
    if (equal_ignoring_case(each.name, name)) values.push_back(each.value);
  }
  return values;
}

bool headers::has_token(std::string_view name, std::string_view token) const noexcept {
  for (field each : *this) {
    if (!equal_ignoring_case(each.name, name)) continue;
    while (!each.value.empty()) {
      if (equal_ignoring_case(trim(take_until(each.value, ',')), token)) return true;
    }
  }
  return false;
}

std::vector<std::string_view> headers::get_list(std::string_view name) const {
  std::vector<std::string_view> elements;
  for (std::string_view rest : get_all(name)) {
    while (!rest.empty()) {
      if (const std::string_view element = trim(take_element(rest)); !element.empty()) elements.push_back(element);
    }
  }
  return elements;
}

std::optional<std::string_view> headers::find_directive(std::string_view name, std::string_view key) const {
  for (std::string_view element : get_list(name)) {
    if (!equal_ignoring_case(trim(take_until(element, '=')), key)) continue;
    element = trim(element);
    const bool is_quoted = element.size() >= 2 && element.starts_with('"') && element.ends_with('"');
    return is_quoted ? element.substr(1, element.size() - 2) : element;
  }
  return std::nullopt;
}

}  // namespace weft::http
