// A static object that is never destroyed: goroutines may still use it while others are.
#pragma once

#include <concepts>

namespace weft::os {

template <std::default_initializable T>
union immortal {
  constexpr immortal() : instance() {}
  ~immortal() {}  // NOLINT(modernize-use-equals-default): it must not destroy the member
  T instance;
};

}  // namespace weft::os
