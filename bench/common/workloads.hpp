// The workloads that both weft and Boost.Fiber can do, written once over a thin adapter. ../README.md specifies
// them. Each follows its namesake in ../go step by step; change both or neither.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <utility>
#include <variant>
#include <vector>

#include "common/command_line.hpp"
#include "common/measure.hpp"

namespace bench {

constexpr int64_t yielders = 100;
constexpr int64_t ring_size = 1000;
constexpr int64_t buffer_size = 128;
constexpr int64_t contenders = 8;

// A copyable handle to a channel of integers.
template <class Chan>
concept channel = std::copyable<Chan> && requires(const Chan c, int64_t value) {
  c.send(value);
  { c.recv() } -> std::same_as<std::optional<int64_t>>;
  c.close();
};

// go_brief starts a goroutine that will end soon, in whichever way suits the runtime best.
template <class Runtime>
concept runtime = channel<typename Runtime::unbuffered_chan> && channel<typename Runtime::buffered_chan> &&
                  requires(typename Runtime::wait_group group, typename Runtime::mutex lock, void (*f)()) {
                    Runtime::go(f);
                    Runtime::go_brief(f);
                    Runtime::yield();
                    Runtime::sleep_for(duration{});
                    group.add(1);
                    group.go(f);
                    group.done();
                    group.wait();
                    lock.lock();
                    lock.unlock();
                  };

template <runtime Runtime>
double spawn(int64_t n) {
  marks ran{n};
  typename Runtime::wait_group group;
  const stopwatch clock;
  group.add(n);
  for (std::uint8_t& mark : ran.each()) {
    Runtime::go_brief([&mark, &group] {
      mark = 1;
      group.done();
    });
  }
  group.wait();
  const duration time = clock.elapsed();
  ran.check_all();
  return ns_per_op(time, n);
}

template <runtime Runtime>
void start_skynet_node(const typename Runtime::buffered_chan& results, int64_t first, int64_t size) {
  Runtime::go_brief([parent = results, first, size] {
    if (size == 1) {
      parent.send(first);
      return;
    }
    const typename Runtime::buffered_chan children{10};
    for (int64_t i = 0; i < 10; ++i) start_skynet_node<Runtime>(children, first + i * (size / 10), size / 10);
    int64_t sum = 0;
    for (int i = 0; i < 10; ++i) sum += *children.recv();
    parent.send(sum);
  });
}

template <runtime Runtime>
double skynet(int64_t n) {
  int64_t rest = n;
  while (rest % 10 == 0) rest /= 10;
  if (rest != 1) throw std::invalid_argument{"N must be a power of 10"};
  const stopwatch clock;
  const typename Runtime::buffered_chan root{1};
  start_skynet_node<Runtime>(root, 0, n);
  const int64_t sum = *root.recv();
  const duration time = clock.elapsed();
  check(sum, sum_below(n));
  return milliseconds(time);
}

// Times `start_all(group)` and the wait for the goroutines that it started in the group.
template <runtime Runtime, std::invocable<typename Runtime::wait_group&> Start>
duration time_group(Start start_all) {
  typename Runtime::wait_group group;
  const stopwatch clock;
  start_all(group);
  group.wait();
  return clock.elapsed();
}

template <runtime Runtime>
double yield(int64_t n) {
  std::atomic<int64_t> total{0};
  const duration time = time_group<Runtime>([&](auto& group) {
    for (int64_t i = 0; i < yielders; ++i) {
      group.go([&total, share = n / yielders] {
        int64_t count = 0;
        for (; count < share; ++count) Runtime::yield();
        total += count;
      });
    }
  });
  check(total.load(), n);
  return ns_per_op(time, n);
}

template <runtime Runtime>
double fanout(int64_t n) {
  const int64_t rounds = n / fanout_width;
  const std::uint64_t want = serial_round() * static_cast<std::uint64_t>(rounds);
  std::array<std::uint64_t, fanout_width> results{};
  std::uint64_t sum = 0;
  typename Runtime::wait_group group;
  const stopwatch clock;
  for (int64_t round = 0; round < rounds; ++round) {
    group.add(fanout_width);
    for (std::size_t i = 0; i < results.size(); ++i) {
      Runtime::go_brief([&results, &group, i] {
        results[i] = churn(i + 1);
        group.done();
      });
    }
    group.wait();
    for (const std::uint64_t result : results) sum += result;
    results.fill(0);
  }
  const duration time = clock.elapsed();
  check(sum, want);
  return ns_per_op(time, n);
}

// The side that adds 1 holds a Guard throughout.
template <runtime Runtime, std::default_initializable Guard = std::monostate>
double pingpong(int64_t n) {
  const typename Runtime::unbuffered_chan ping{};
  const typename Runtime::unbuffered_chan pong{};
  int64_t ball = 0;
  const duration time = time_group<Runtime>([&](auto& group) {
    group.go([ping, pong, n] {
      [[maybe_unused]] const Guard guard{};
      for (int64_t i = 0; i < n; ++i) pong.send(*ping.recv() + 1);
    });
    group.go([ping, pong, n, &ball] {
      int64_t value = 0;
      for (int64_t i = 0; i < n; ++i) {
        ping.send(value);
        value = *pong.recv();
      }
      ball = value;
    });
  });
  check(ball, n);
  return ns_per_op(time, n);
}

template <runtime Runtime>
double ring(int64_t n) {
  const int64_t laps = n / ring_size;
  const std::vector<typename Runtime::unbuffered_chan> links(ring_size);
  int64_t token = 0;
  const duration time = time_group<Runtime>([&](auto& group) {
    for (std::size_t i = 1; i < links.size(); ++i) {
      group.go([in = links[i], out = links[(i + 1) % links.size()], laps] {
        for (int64_t lap = 0; lap < laps; ++lap) out.send(*in.recv() + 1);
      });
    }
    for (int64_t lap = 0; lap < laps; ++lap) {
      links[1].send(token + 1);
      token = *links[0].recv();
    }
  });
  check(token, n);
  return ns_per_op(time, n);
}

// A goroutine's body that sends first, first + 1, ... until it has sent `count` values.
template <channel Chan>
auto producer(Chan values, int64_t first, int64_t count) {
  return [out = std::move(values), first, count] {
    for (int64_t i = 0; i < count; ++i) out.send(first + i);
  };
}

// Passes n values through one channel, with Pairs producers and as many consumers.
template <runtime Runtime, int64_t Pairs>
double queue(int64_t n) {
  const typename Runtime::buffered_chan values{buffer_size};
  const int64_t share = n / Pairs;
  std::atomic<int64_t> total{0};
  const duration time = time_group<Runtime>([&](auto& group) {
    for (int64_t pair = 0; pair < Pairs; ++pair) {
      group.go(producer(values, pair * share, share));
      group.go([values, share, &total] {
        int64_t sum = 0;
        for (int64_t i = 0; i < share; ++i) sum += *values.recv();
        total += sum;
      });
    }
  });
  check(total.load(), sum_below(n));
  return ns_per_op(time, n);
}

template <runtime Runtime>
double mutex(int64_t n) {
  struct {
    typename Runtime::mutex guard;
    int64_t count = 0;
    int64_t sum = 0;
  } shared;
  const duration time = time_group<Runtime>([&](auto& group) {
    for (int64_t contender = 0; contender < contenders; ++contender) {
      group.go([&shared, share = n / contenders] {
        for (int64_t i = 0; i < share; ++i) {
          shared.guard.lock();
          shared.sum += shared.count;
          ++shared.count;
          shared.guard.unlock();
        }
      });
    }
  });
  check(shared.sum, sum_below(n));
  return ns_per_op(time, n);
}

constexpr int naps = 5;

// Whether `naps` calls of Sleep took as long as they should.
template <void (*Sleep)(duration)>
bool nap_fully(duration length) {
  const stopwatch clock;
  for (int nap = 0; nap < naps; ++nap) Sleep(length);
  return clock.elapsed() >= naps * length;
}

template <runtime Runtime>
double sleep(int64_t n) {
  marks slept{n};
  typename Runtime::wait_group group;
  const duration start = cpu_time();
  group.add(n);
  for (std::uint8_t& mark : slept.each()) {
    Runtime::go([&mark, &group] {
      mark = nap_fully<Runtime::sleep_for>(std::chrono::milliseconds{1});
      group.done();
    });
  }
  group.wait();
  const duration time = cpu_time() - start;
  slept.check_all();
  return ns_per_op(time, n * naps);
}

template <runtime Runtime>
double sleep_late(int64_t n) {
  constexpr std::chrono::microseconds length{200};
  std::vector<duration> late(static_cast<std::size_t>(n));
  for (duration& sample : late) {
    const stopwatch clock;
    Runtime::sleep_for(length);
    sample = clock.elapsed() - length;
  }
  if (std::ranges::min(late) < duration::zero()) throw std::runtime_error{"a sleep ended early"};
  return p99_microseconds(std::move(late));
}

template <runtime Runtime>
double blocking(int64_t n) {
  marks slept{n};
  const duration time = time_group<Runtime>([&](auto& group) {
    for (std::uint8_t& mark : slept.each()) {
      group.go([&mark] { mark = nap_fully<sleep_thread>(std::chrono::milliseconds{2}); });
    }
  });
  slept.check_all();
  return milliseconds(time);
}

template <runtime Runtime>
double parked(int64_t n) {
  const int64_t before = footprint();
  const typename Runtime::unbuffered_chan gate{};
  std::atomic<int64_t> woken{0};
  typename Runtime::wait_group started;
  typename Runtime::wait_group finished;
  started.add(n);
  finished.add(n);
  for (int64_t i = 0; i < n; ++i) {
    Runtime::go([&] {
      started.done();
      if (!gate.recv()) ++woken;
      finished.done();
    });
  }
  started.wait();
  Runtime::sleep_for(std::chrono::milliseconds{100});
  const int64_t after = footprint();
  const int64_t early = woken;
  gate.close();
  finished.wait();
  check(woken - early, n);
  return static_cast<double>(after - before) / static_cast<double>(n);
}

template <runtime Runtime>
workload_set common_workloads() {
  return {
      {"spawn", spawn<Runtime>},   {"skynet", skynet<Runtime>},        {"yield", yield<Runtime>},
      {"fanout", fanout<Runtime>}, {"pingpong", pingpong<Runtime>},    {"ring", ring<Runtime>},
      {"spsc", queue<Runtime, 1>}, {"mpmc", queue<Runtime, 4>},        {"mutex", mutex<Runtime>},
      {"sleep", sleep<Runtime>},   {"sleeplate", sleep_late<Runtime>}, {"blocking", blocking<Runtime>},
      {"parked", parked<Runtime>},
  };
}

}  // namespace bench
