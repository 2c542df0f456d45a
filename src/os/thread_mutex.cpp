// The count of a thread's mutexes.
#include <weft/detail/thread_mutex.hpp>

namespace weft::detail {
namespace {

// Its users are never inlined, so that no caller keeps its address across a change of thread.
[[gnu::tls_model("initial-exec")]] constinit thread_local int held = 0;

}  // namespace

[[gnu::noinline]] void thread_mutex::lock() {
  mutex_.lock();
  ++held;
}

[[gnu::noinline]] void thread_mutex::unlock() noexcept {
  --held;
  mutex_.unlock();
}

[[gnu::noinline]] bool thread_mutex::is_any_held() noexcept { return held != 0; }

}  // namespace weft::detail
