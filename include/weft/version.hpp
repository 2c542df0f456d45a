// weft's version, which the build reads from here, and the check that the compiler can read the other headers.
#pragma once

#include <version>

// Before 1.0, a new minor version may change the API and the ABI.
#define WEFT_VERSION_MAJOR 0
#define WEFT_VERSION_MINOR 1
#define WEFT_VERSION_PATCH 0

// One number to compare in #if: 1.2.3 is 10203.
#define WEFT_VERSION (WEFT_VERSION_MAJOR * 10000 + WEFT_VERSION_MINOR * 100 + WEFT_VERSION_PATCH)

#ifndef __cpp_lib_expected
#error "weft needs C++23 with std::expected: compile with -std=c++23, using at least GCC 12 or Clang 19"
// A missing file stops the compiler, which would otherwise bury that line under hundreds of errors.
#include <weft needs -std=c++23>
#endif
