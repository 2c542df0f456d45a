// How a benchmark takes a result that it cannot go on without.
#pragma once

#include <weft/error.hpp>

#include <system_error>
#include <type_traits>
#include <utility>

namespace bench {

// Unlike value(), it throws an exception that names the cause.
template <class T>
T must(weft::result<T> outcome) {
  if (!outcome) throw std::system_error{outcome.error()};
  if constexpr (!std::is_void_v<T>) return std::move(*outcome);
}

}  // namespace bench
