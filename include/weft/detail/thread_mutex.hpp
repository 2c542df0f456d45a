// A std::mutex for code that holds it across weft calls which do not wait. A simulated test has one thread, and so
// must not switch goroutines there.
#pragma once

#include <mutex>

namespace weft::detail {

class thread_mutex {
 public:
  void lock();
  void unlock() noexcept;

  // Whether the calling thread holds any.
  [[nodiscard]] static bool is_any_held() noexcept;

 private:
  std::mutex mutex_;
};

}  // namespace weft::detail
