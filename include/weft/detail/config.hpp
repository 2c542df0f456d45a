// The few macros that weft's headers share, and the way a broken invariant ends the process.
#pragma once

#include <weft/errno.hpp>

// Marks the path from a public call down to its switch. A `ret` that follows a switch is mispredicted, so no
// function may stand between the caller's frame and the switch (pingpong, ring, yield).
#define WEFT_INLINE [[gnu::always_inline]] inline

#define WEFT_CHECK(condition, message) \
  (__builtin_expect(static_cast<bool>(condition), true) ? void() : ::weft::detail::fatal(message))

#if defined(__SANITIZE_THREAD__)
#define WEFT_TSAN 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WEFT_TSAN 1
#endif
#endif

#if defined(__x86_64__) && !defined(WEFT_PORTABLE_SWITCH)
#define WEFT_NATIVE_SWITCH 1
#endif

namespace weft::detail {

// Prints "weft: MESSAGE" and aborts. Allocates nothing and takes no lock.
[[noreturn, gnu::cold]] void fatal(const char* message) noexcept;

}  // namespace weft::detail
