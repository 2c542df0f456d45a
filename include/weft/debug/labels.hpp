// Labels: keys and values by which profiles and dumps tell apart the work that goroutines do.
#pragma once

#include <compare>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace weft::debug {

struct label {
  std::string key;
  std::string value;

  friend std::strong_ordering operator<=>(const label&, const label&) = default;
};

// Adds labels to the calling goroutine, or plain thread, until it is destroyed; a key that is there already gets the
// new value meanwhile. Scopes nest, and must end on their own goroutine, latest first. Does not wait.
//
//   const weft::debug::label_scope labels{{"tenant", tenant}, {"route", "/search"}};
//
// A new goroutine starts with none: to pass them on, give it current_labels() for a scope of its own.
class label_scope {
 public:
  // Throws usage_error for an empty key.
  [[nodiscard]] explicit label_scope(std::span<const label> added);
  [[nodiscard]] label_scope(std::initializer_list<label> added) : label_scope(std::span{added}) {}
  [[nodiscard]] label_scope(std::string key, std::string value)
      : label_scope({label{std::move(key), std::move(value)}}) {}
  label_scope(const label_scope&) = delete;
  label_scope& operator=(const label_scope&) = delete;
  ~label_scope();

 private:
  std::vector<label> all_;
  const std::vector<label>* outer_ = nullptr;
};

// The caller's labels, in the order of their keys. Does not wait.
[[nodiscard]] std::vector<label> current_labels();

}  // namespace weft::debug
