// What the test binary and the test programs share: build flavour, polling, and readings from /proc.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <thread>

#include <weft/weft.hpp>

#ifdef __has_feature
#define WEFT_TEST_FEATURE(name) __has_feature(name)
#else
#define WEFT_TEST_FEATURE(name) 0
#endif

namespace weft_test {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

#if defined(__SANITIZE_ADDRESS__) || WEFT_TEST_FEATURE(address_sanitizer)
inline constexpr bool under_asan = true;
#else
inline constexpr bool under_asan = false;
#endif
#if defined(__SANITIZE_THREAD__) || WEFT_TEST_FEATURE(thread_sanitizer)
inline constexpr bool under_tsan = true;
#else
inline constexpr bool under_tsan = false;
#endif
inline constexpr bool sanitized = under_asan || under_tsan;

// A count for this build. ASan's stack guards each cost a mapping, and TSan's fibers each cost a thread's state.
constexpr int scaled(int plain, int asan, int tsan) {
  if (under_tsan) return tsan;
  return under_asan ? asan : plain;
}

// Long enough that only a hang reaches it.
inline constexpr auto patience = 20s;

// Polls for a state that raises no event of its own. False if it does not come in time.
bool eventually(std::predicate auto reached, steady_clock::duration limit = patience) {
  const auto deadline = steady_clock::now() + limit;
  while (!reached()) {
    if (steady_clock::now() > deadline) return false;
    weft::sleep_for(200us);
  }
  return true;
}

// These two compute, and make no weft call and no call that blocks.
inline void spin_until(const std::atomic<bool>& flag) {
  while (!flag.load()) {
  }
}

inline void spin_for(steady_clock::duration span) {
  const auto end = steady_clock::now() + span;
  while (steady_clock::now() < end) {
  }
}

// A count that one side raises and the other awaits, outside weft. The waiter spins first, so that with a core each
// the two go on at nearly the same instant; then it sleeps, so that a busy machine does not cost it a time slice.
class milestone {
 public:
  void reach(int count) {
    reached_ = count;
    syscall(SYS_futex, &reached_, FUTEX_WAKE_PRIVATE, 1);  // std::atomic's own wait would call sched_yield.
  }

  void await(int count) const {
    for (const auto end = steady_clock::now() + 5us; reached_ < count && steady_clock::now() < end;) {
    }
    for (int seen = reached_; seen < count; seen = reached_)
      syscall(SYS_futex, &reached_, FUTEX_WAIT_PRIVATE, seen, nullptr);
  }

 private:
  std::atomic<int> reached_ = 0;
};

// Runs body(0) to body(count - 1) as goroutines, and waits for them.
void in_parallel(int count, std::invocable<int> auto body) {
  weft::wait_group group;
  for (int i = 0; i < count; ++i) group.go([&body, i] { body(i); });
  group.wait();
}

// Returns on another thread than it was called on, unless the runtime keeps the goroutine in place for
// `attempts` waits. Each wait leaves this thread blocked in another goroutine, so a free goroutine has to move.
inline bool change_thread(int attempts = 1000) {
  const pid_t origin = gettid();
  for (int i = 0; i < attempts && gettid() == origin; ++i) {
    const weft::chan<bool> started{1};
    auto blocker = weft::async([started] {
      started.send(true);
      weft::blocking([] { std::this_thread::sleep_for(1ms); });
    });
    started.recv();
    if (gettid() == origin) blocker.wait();
  }
  return gettid() != origin;
}

inline std::string first_line(const std::filesystem::path& file) {
  std::string line;
  std::getline(std::ifstream{file}, line);
  return line;
}

// The number after `key` in a /proc status file, or 0 if its thread has gone.
inline long status_field(std::string_view key, const std::filesystem::path& file = "/proc/self/status") {
  std::ifstream status{file};
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return std::stol(line.substr(key.size()));
  }
  return 0;
}

inline std::filesystem::path task_directory(pid_t thread) { return "/proc/self/task/" + std::to_string(thread); }

inline std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
}

// Uses about `kib` KiB of stack, calls `at_bottom` there, and returns `kib` if every frame stayed intact.
template <std::invocable Bottom>
[[gnu::noinline]] int descend(int kib, const Bottom& at_bottom) {
  if (kib == 0) {
    at_bottom();
    return 0;
  }
  auto* const frame = static_cast<volatile char*>(__builtin_alloca(1024));
  frame[0] = 1;
  frame[1023] = 1;
  const int below = descend(kib - 1, at_bottom);
  return below + (frame[0] * frame[1023]);
}

}  // namespace weft_test
