// Makes errno follow a goroutine that changes thread. The CMake target force-includes this header.
//
// The C library declares __errno_location as const, so a compiler calls it once per function and would keep the
// old thread's address across a wait. Passing the function's address through an empty asm hides that attribute.
#pragma once

#include <cerrno>

#include <weft/version.hpp>

// A macro that expands in any scope cannot rely on a namespace: this name is global.
[[gnu::always_inline]] inline int* weft_errno_location() noexcept {
  int* (*locate)() noexcept = &__errno_location;
  __asm__ __volatile__("" : "+r"(locate));
  return locate();
}

#undef errno
#define errno (*weft_errno_location())
