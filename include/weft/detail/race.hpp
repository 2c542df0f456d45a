// What ThreadSanitizer is told. The runtime's own accesses and atomics are hidden from it, so that sharing a thread
// or a run queue orders nothing; each primitive then declares just the ordering that it promises its users.
// release() and acquire() have no effect while hidden, so they stand outside a runtime scope.
#pragma once

#include <weft/detail/config.hpp>

#ifdef WEFT_TSAN
#include <sanitizer/tsan_interface.h>

extern "C" {
void AnnotateIgnoreReadsBegin(const char* file, int line);
void AnnotateIgnoreReadsEnd(const char* file, int line);
void AnnotateIgnoreSyncBegin(const char* file, int line);
void AnnotateIgnoreSyncEnd(const char* file, int line);
}
#endif

namespace weft::detail::race {

#ifdef WEFT_TSAN
inline constexpr bool enabled = true;

// The annotation for reads hides writes as well.
WEFT_INLINE void hide() noexcept {
  AnnotateIgnoreReadsBegin(nullptr, 0);
  AnnotateIgnoreSyncBegin(nullptr, 0);
}
WEFT_INLINE void show() noexcept {
  AnnotateIgnoreSyncEnd(nullptr, 0);
  AnnotateIgnoreReadsEnd(nullptr, 0);
}
WEFT_INLINE void release(const void* object) noexcept {
  if (object != nullptr) __tsan_release(const_cast<void*>(object));
}
// For an object that is reused: it replaces what was released there before, to which release() would add.
WEFT_INLINE void release_afresh(void* object) noexcept {
  auto* const first = static_cast<unsigned char*>(object);
  hide();
  const unsigned char unchanged = *first;
  show();
  __atomic_store_n(first, unchanged, __ATOMIC_RELEASE);
}
WEFT_INLINE void acquire(const void* object) noexcept {
  if (object != nullptr) __tsan_acquire(const_cast<void*>(object));
}
#else
inline constexpr bool enabled = false;

WEFT_INLINE void hide() noexcept {}
WEFT_INLINE void show() noexcept {}
WEFT_INLINE void release(const void* /*object*/) noexcept {}
WEFT_INLINE void release_afresh(void* /*object*/) noexcept {}
WEFT_INLINE void acquire(const void* /*object*/) noexcept {}
#endif

class hidden {
 public:
  hidden() noexcept { hide(); }
  hidden(const hidden&) = delete;
  hidden& operator=(const hidden&) = delete;
  ~hidden() { show(); }
};

}  // namespace weft::detail::race
