// Turns an error that weft returns into an exception.
#pragma once

#include <system_error>
#include <type_traits>
#include <utility>

#include <weft/error.hpp>

namespace weft_test {

// For a step that the rest of a test cannot do without.
template <class T>
T must(weft::result<T> outcome) {
  if (!outcome) throw std::system_error{outcome.error()};
  if constexpr (!std::is_void_v<T>) return std::move(*outcome);
}

}  // namespace weft_test
