// Blocking between threads: a lock and a wake-up signal. Both are safe in a signal handler and keep errno.
#pragma once

#include <atomic>
#include <cstdint>

#include "os/clock.hpp"

namespace weft::os {

inline void relax_cpu() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ __volatile__("isb");
#endif
}

// How many CPUs the process could use, the last time that was looked at.
[[nodiscard]] std::uint32_t usable_cpus() noexcept;
void set_usable_cpus(std::uint32_t count) noexcept;

// Without a second CPU, spinning only delays the thread that is waited for.
[[nodiscard]] inline bool spinning_pays() noexcept { return usable_cpus() > 1; }

class lock {
 public:
  void acquire() noexcept {
    // Acquire: pairs with release().
    if (std::uint32_t seen = free; !state_.compare_exchange_strong(seen, held, std::memory_order_acquire)) contend();
  }
  void release() noexcept {
    if (state_.exchange(free, std::memory_order_release) == contended) wake();
  }

 private:
  enum : std::uint32_t { free, held, contended };
  void contend() noexcept;
  void wake() noexcept;

  std::atomic<std::uint32_t> state_{free};
};

class locked {
 public:
  explicit locked(lock& guarded) noexcept : lock_(guarded) { lock_.acquire(); }
  locked(const locked&) = delete;
  locked& operator=(const locked&) = delete;
  ~locked() { lock_.release(); }

 private:
  lock& lock_;
};

// Wakes one known thread. A ring that comes before the wait is kept; several count as one.
class bell {
 public:
  void ring() noexcept;

  // Spins for at most `spin`, then sleeps. False if `deadline` came first.
  bool wait(nanos deadline = never, nanos spin = 0) noexcept;

  // Relaxed: only a hint for the deadlock check, which looks twice.
  [[nodiscard]] bool has_sleeper() const noexcept { return state_.load(std::memory_order_relaxed) == sleeping; }

 private:
  enum : std::uint32_t { quiet, rung, sleeping };
  std::atomic<std::uint32_t> state_{quiet};
};

void sleep(nanos length) noexcept;

// Stops the calling thread for good.
[[noreturn]] void sleep_forever() noexcept;

}  // namespace weft::os
