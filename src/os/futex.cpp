// Futexes, the heavy fence and spinning.
#include "os/futex.hpp"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include <weft/detail/atomics.hpp>

#include "os/log.hpp"

namespace weft::os {
namespace {

constinit std::atomic<std::uint32_t> cpu_count{2};

// Returns false if `deadline` came. It may return true for no reason.
bool futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected, nanos deadline) noexcept {
  const errno_keeper keeper;
  const timespec until = to_timespec(deadline);
  return syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline == never ? nullptr : &until, nullptr,
                 FUTEX_BITSET_MATCH_ANY) == 0 ||
         errno != ETIMEDOUT;
}

void futex_wake(std::atomic<std::uint32_t>& word) noexcept {
  const errno_keeper keeper;
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
}

bool membarrier(int command) noexcept {
  const errno_keeper keeper;
  return syscall(SYS_membarrier, command, 0, 0) == 0;
}

// Registering takes tens of milliseconds once a process has threads, so it is done while it is loaded.
[[gnu::constructor]] void register_early() noexcept { static_cast<void>(detail::real_atomics::has_heavy_fence()); }

}  // namespace

// Relaxed: a hint.
std::uint32_t usable_cpus() noexcept { return cpu_count.load(std::memory_order_relaxed); }
void set_usable_cpus(std::uint32_t count) noexcept { cpu_count.store(count, std::memory_order_relaxed); }

void lock::contend() noexcept {
  for (int spins = spinning_pays() ? 200 : 0; spins > 0; --spins) {
    relax_cpu();
    std::uint32_t seen = state_.load(std::memory_order_relaxed);
    if (seen == free && state_.compare_exchange_strong(seen, held, std::memory_order_acquire)) return;
  }
  while (state_.exchange(contended, std::memory_order_acquire) != free) futex_wait(state_, contended, never);
}

void lock::wake() noexcept { futex_wake(state_); }

void bell::ring() noexcept {
  // Release: pairs with the exchange in wait(), and publishes the reason for the ring.
  if (state_.exchange(rung, std::memory_order_release) == sleeping) futex_wake(state_);
}

bool bell::wait(nanos deadline, nanos spin) noexcept {
  // Relaxed: the exchange at the end acquires.
  const auto has_rung = [this] { return state_.load(std::memory_order_relaxed) == rung; };
  if (spin != 0 && spinning_pays() && !has_rung()) {
    const nanos until = std::min(deadline, now() + spin);
    while (!has_rung() && now() < until) relax_cpu();
  }
  // Even for a deadline that has just passed, the kernel sleeps out the thread's timer slack.
  const bool has_time = deadline == never || (!has_rung() && now() < deadline);
  if (std::uint32_t seen = quiet;
      has_time && state_.compare_exchange_strong(seen, sleeping, std::memory_order_relaxed)) {
    while (futex_wait(state_, sleeping, deadline) && !has_rung()) {
    }
  }
  return state_.exchange(quiet, std::memory_order_acquire) == rung;
}

void sleep(nanos length) noexcept { bell{}.wait(now() + length); }

void sleep_forever() noexcept {
  for (bell silent;;) silent.wait();
}

}  // namespace weft::os

namespace weft::detail {

bool real_atomics::has_heavy_fence() noexcept {
  static const bool registered = os::membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  return registered;
}

void real_atomics::heavy_fence() noexcept {
  if (!has_heavy_fence()) return full_fence();
  WEFT_CHECK(os::membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED),
             "the membarrier system call was allowed at start-up and is now refused; allow it in the seccomp filter");
}

void real_atomics::back_off(unsigned round) noexcept {
  // Long pauses let the holder of a busy lock work in batches, with the data in its own cache (mpmc, mutex).
  constexpr unsigned spins = 12;
  constexpr unsigned yields = 32;
  if (round < spins && os::spinning_pays()) {
    for (unsigned pauses = 4U << std::min(round, 5U); pauses != 0; --pauses) os::relax_cpu();
  } else if (round < spins + yields) {
    sched_yield();
  } else {
    os::sleep(50 * os::microsecond);  // the holder may have a lower priority
  }
}

}  // namespace weft::detail
