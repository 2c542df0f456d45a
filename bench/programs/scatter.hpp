// Scatter-gather with cancellation: 32 clients make N queries. A query asks both replicas of each of 4 shards, under
// a time-out. One replica of each shard stalls, and is cancelled once every shard has answered.
#pragma once

#include <weft/chan.hpp>
#include <weft/context.hpp>
#include <weft/goroutine.hpp>
#include <weft/timer.hpp>
#include <weft/wait_group.hpp>

#include <atomic>
#include <chrono>
#include <system_error>

#include "common/measure.hpp"

namespace bench::scatter {

constexpr int64_t clients = 32;
constexpr int64_t shards = 4;
constexpr int64_t replicas = 2;
constexpr std::chrono::seconds stall{30};
constexpr std::chrono::minutes patience{1};

inline int64_t answer_to(int64_t question) { return pick(question, 1000); }

inline weft::result<int64_t> ask_replica(const weft::context& ctx, int64_t question, int64_t replica) {
  if (replica == pick(question, replicas)) {
    if (const weft::result<void> slept = weft::sleep_for(ctx, stall); !slept) return std::unexpected{slept.error()};
  }
  weft::yield();  // stands for the round trip
  return answer_to(question);
}

class searcher {
 public:
  // The sum of the shards' answers, or of those that came in time.
  int64_t query(int64_t number) {
    const weft::context ctx = weft::with_timeout(weft::context::background(), patience);
    const weft::chan<int64_t> answers{shards * replicas};
    for (int64_t question = number * shards; question < (number + 1) * shards; ++question) {
      for (int64_t replica = 0; replica < replicas; ++replica) {
        calls_.go([this, ctx, answers, question, replica] {
          if (const weft::result<int64_t> answer = ask_replica(ctx, question, replica)) {
            answers.send(*answer);
          } else if (answer.error() == std::errc::operation_canceled) {
            ++canceled_;
          }
        });
      }
    }
    int64_t sum = 0;
    for (int64_t i = 0; i < shards; ++i) sum += answers.recv(ctx).value_or(0);
    ctx.cancel();
    return sum;
  }

  // Waits for the calls, and returns how many were cancelled.
  int64_t finish() {
    calls_.wait();
    return canceled_;
  }

 private:
  weft::wait_group calls_;
  std::atomic<int64_t> canceled_{0};
};

inline double run(int64_t n) {
  const stopwatch clock;
  std::atomic<int64_t> total{0};
  std::atomic<int64_t> canceled{0};
  weft::wait_group working;
  for (int64_t client = 0; client < clients; ++client) {
    working.go([&, client] {
      searcher search;
      int64_t sum = 0;
      for (int64_t i = client; i < n; i += clients) sum += search.query(i);
      total += sum;
      canceled += search.finish();
    });
  }
  working.wait();
  const duration time = clock.elapsed();

  int64_t want = 0;
  for (int64_t question = 0; question < n * shards; ++question) want += answer_to(question);
  check(total.load(), want);
  check(canceled.load(), n * shards);
  return milliseconds(time);
}

}  // namespace bench::scatter
