// The header fields of a message.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {
struct headers_access;
}

namespace weft::http {

struct field {
  std::string_view name;
  std::string_view value;

  bool operator==(const field&) const noexcept = default;
};

// Fields in the order in which they were added. Names keep their spelling, and are compared without regard to case.
// It copies what it is given, and the views that it returns are valid until it is next changed. No call waits.
class headers {
 public:
  class iterator;

  headers() noexcept = default;
  headers(std::initializer_list<field> fields);

  // Adds a field after those there are. Line breaks and other control characters in the value become spaces, and
  // spaces around it are dropped. Throws usage_error if the name is not an HTTP token.
  void add(std::string_view name, std::string_view value);
  // The same, in place of all fields of that name.
  void set(std::string_view name, std::string_view value);
  // Removes all fields of that name, and returns how many.
  std::size_t erase(std::string_view name) noexcept;
  // Removes the fields that describe one connection, as a proxy must: Connection and those that it names,
  // Keep-Alive, Proxy-Authenticate, Proxy-Authorization, Proxy-Connection, TE, Trailer, Transfer-Encoding and Upgrade.
  void erase_hop_by_hop();
  void clear() noexcept {
    text_.clear();
    lines_.clear();
  }

  // The first value of that name.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const noexcept;
  // The same, but empty if there is none.
  [[nodiscard]] std::string_view get(std::string_view name) const noexcept { return find(name).value_or(""); }
  [[nodiscard]] std::vector<std::string_view> get_all(std::string_view name) const;
  [[nodiscard]] bool contains(std::string_view name) const noexcept { return find(name).has_value(); }
  // Whether a comma-separated value of that name has `token`, in any case: has_token("Connection", "close").
  [[nodiscard]] bool has_token(std::string_view name, std::string_view token) const noexcept;
  // The elements of all the comma-separated values of that name, without spaces around them or empty ones. A comma
  // between double quotes separates nothing.
  [[nodiscard]] std::vector<std::string_view> get_list(std::string_view name) const;
  // What follows `key`, in any case, and "=" in the first such element, without its quotes; empty text if the key
  // stands alone: find_directive("Cache-Control", "max-age").
  [[nodiscard]] std::optional<std::string_view> find_directive(std::string_view name, std::string_view key) const;

  [[nodiscard]] std::size_t size() const noexcept { return lines_.size(); }
  [[nodiscard]] bool empty() const noexcept { return lines_.empty(); }
  [[nodiscard]] iterator begin() const noexcept;
  [[nodiscard]] iterator end() const noexcept;

  // The fields as they go on the wire: "Name: value\r\n" for each.
  [[nodiscard]] std::string_view text() const noexcept { return text_; }

 private:
  friend struct detail::headers_access;

  struct line {
    std::size_t start;
    std::size_t name_size;
    std::size_t value_size;
  };

  [[nodiscard]] field field_of(const line& each) const noexcept {
    const char* const start = text_.data() + each.start;
    return {{start, each.name_size}, {start + each.name_size + 2, each.value_size}};
  }
  void append(std::string_view name, std::string_view value);
  template <class Test>
  std::size_t erase_lines(Test unwanted) noexcept;

  std::string text_;
  std::vector<line> lines_;
};

class headers::iterator {
 public:
  using iterator_concept = std::forward_iterator_tag;
  using iterator_category = std::input_iterator_tag;
  using value_type = field;
  using reference = field;
  using pointer = void;
  using difference_type = std::ptrdiff_t;

  iterator() noexcept = default;

  field operator*() const noexcept { return owner_->field_of(owner_->lines_[index_]); }
  iterator& operator++() noexcept {
    ++index_;
    return *this;
  }
  iterator operator++(int) noexcept { return {owner_, index_++}; }
  bool operator==(const iterator&) const noexcept = default;

 private:
  friend class headers;

  iterator(const headers* owner, std::size_t index) noexcept : owner_(owner), index_(index) {}

  const headers* owner_ = nullptr;
  std::size_t index_ = 0;
};

inline headers::iterator headers::begin() const noexcept { return {this, 0}; }
inline headers::iterator headers::end() const noexcept { return {this, lines_.size()}; }

}  // namespace weft::http

// For the parser, which has checked the field already.
struct weft::detail::headers_access {
  static void append(http::headers& to, std::string_view name, std::string_view value) { to.append(name, value); }
};
