// Solos: locks taken with plain stores while one thread makes all the calls.
#include "support/harness.hpp"

namespace weft_test {
namespace {

using solos_solo = runtime_test;

GOROUTINE_TEST(solos_solo, locks_exclude_while_solos_begin_and_end) {
  if (!weft::detail::real_atomics::has_heavy_fence()) GTEST_SKIP() << "it needs membarrier";
  // So many that none gets a bias.
  struct account {
    weft::mutex lock;
    long balance = 0;
  };
  std::vector<account> accounts(4096);
  std::atomic<std::size_t> busiest = 0;
  const auto pay = [&](std::size_t index) {
    const std::lock_guard guard{accounts[index].lock};
    ++accounts[index].balance;
  };
  std::atomic<bool> stop = false;
  int solos = 0;
  long intrusions = 0;
  std::jthread intruder{[&] {
    const auto limit = std::chrono::steady_clock::now() + 60s;
    for (; solos < 3 && std::chrono::steady_clock::now() < limit; std::this_thread::sleep_for(1ms)) {
      if (!weft::detail::solo.is_on()) continue;
      ++solos;
      for (const long last = intrusions + 1000; intrusions != last; ++intrusions) pay(busiest.load());
    }
    stop = true;
  }};
  long payments = 0;
  for (; !stop; ++payments) {
    busiest.store(static_cast<std::size_t>(payments) % accounts.size(), std::memory_order_relaxed);
    pay(busiest.load(std::memory_order_relaxed));
  }
  intruder.join();
  EXPECT_EQ(solos, 3);
  long total = 0;
  for (const account& each : accounts) total += each.balance;
  EXPECT_EQ(total, payments + intrusions);
}

}  // namespace
}  // namespace weft_test
