// A read-through cache under mixed locks: 64 clients make N requests, one in 32 of which also evicts its key.
// A shared_mutex guards each of 16 shards. Clients that miss one key together share one load, through a table under a
// mutex and a once, and a semaphore lets 8 loads reach the store at a time. No lock is held while another is taken.
#pragma once

#include <weft/goroutine.hpp>
#include <weft/mutex.hpp>
#include <weft/once.hpp>
#include <weft/semaphore.hpp>
#include <weft/shared_mutex.hpp>
#include <weft/wait_group.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <unordered_map>

#include "common/measure.hpp"

namespace bench::cache {

constexpr int64_t clients = 64;
constexpr int64_t keys = 10'000;
constexpr int64_t eviction_period = 32;

// Low keys are the popular ones.
inline int64_t key_of(int64_t i) { return pick(2 * i, 1 + pick(2 * i + 1, keys)); }
inline int64_t stored_value(int64_t key) { return pick(key, 1'000'000); }

class read_through {
 public:
  int64_t get(int64_t key) {
    if (const std::optional<int64_t> value = find(key)) return *value;
    const std::shared_ptr<load> shared = join_load(key);
    shared->first.call([&] { shared->value = fill(key); });
    return shared->value;
  }

  void evict(int64_t key) {
    shard& home = shard_of(key);
    const std::lock_guard lock{home.guard};
    home.values.erase(key);
  }

 private:
  struct shard {
    weft::shared_mutex guard;
    std::unordered_map<int64_t, int64_t> values;
  };

  struct load {
    weft::once first;
    int64_t value = 0;
  };

  shard& shard_of(int64_t key) { return shards_[static_cast<std::size_t>(key) % shards_.size()]; }

  std::optional<int64_t> find(int64_t key) {
    shard& home = shard_of(key);
    const std::shared_lock lock{home.guard};
    const auto found = home.values.find(key);
    return found == home.values.end() ? std::nullopt : std::optional{found->second};
  }

  std::shared_ptr<load> join_load(int64_t key) {
    const std::lock_guard lock{loads_guard_};
    std::shared_ptr<load>& current = loads_[key];
    if (!current) current = std::make_shared<load>();
    return current;
  }

  int64_t fill(int64_t key) {
    connections_.acquire();
    weft::yield();  // stands for the round trip to the store
    const int64_t value = stored_value(key);
    connections_.release();
    {
      shard& home = shard_of(key);
      const std::lock_guard lock{home.guard};
      home.values[key] = value;
    }
    const std::lock_guard lock{loads_guard_};
    loads_.erase(key);
    return value;
  }

  std::array<shard, 16> shards_;
  weft::mutex loads_guard_;
  std::unordered_map<int64_t, std::shared_ptr<load>> loads_;
  weft::semaphore connections_{8};
};

inline double run(int64_t n) {
  const stopwatch clock;
  read_through values;
  std::atomic<int64_t> total{0};
  weft::wait_group working;
  for (int64_t client = 0; client < clients; ++client) {
    working.go([&, share = n / clients, client] {
      int64_t sum = 0;
      for (int64_t i = client * share; i < (client + 1) * share; ++i) {
        const int64_t key = key_of(i);
        sum += values.get(key);
        if (i % eviction_period == 0) values.evict(key);
      }
      total += sum;
    });
  }
  working.wait();
  const duration time = clock.elapsed();

  int64_t want = 0;
  for (int64_t i = 0; i < n; ++i) want += stored_value(key_of(i));
  check(total.load(), want);
  return milliseconds(time);
}

}  // namespace bench::cache
