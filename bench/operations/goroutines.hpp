// Starting and joining goroutines, and what they ask of the runtime.
#pragma once

#include <weft/future.hpp>
#include <weft/goroutine.hpp>
#include <weft/local.hpp>
#include <weft/task_group.hpp>
#include <weft/thread.hpp>

#include <algorithm>

#include "operations/operation.hpp"

namespace bench::operations {

constexpr int64_t batch = 100;

// Calls `start(flag)` for a batch of flags, then `join`. True if all were set.
template <std::invocable<bool&> Start, std::invocable Join>
bool all_ran(Start start, Join join) {
  std::array<bool, batch> ran{};
  for (bool& flag : ran) start(flag);
  join();
  return std::ranges::count(ran, true) == batch;
}

// With options, or with none.
template <class T, std::same_as<weft::go_options>... Options>
int64_t go_with(int64_t n, const Options&... options) {
  weft::wait_group group;
  const auto start = [&](bool& flag) {
    weft::go(options..., [&flag, &group, value = sample<T>()] {
      flag = is_marked(value);
      group.done();
    });
  };
  return repeat_batches(n, batch, [&] {
    group.add(batch);
    return all_ran(start, [&] { group.wait(); });
  });
}

template <class T>
int64_t async_get(int64_t n) {
  return repeat(n, [] { return is_marked(weft::async(sample<T>).get()); });
}

template <class Group>
bool run_batch(Group& group) {
  return all_ran([&](bool& flag) { group.go([&flag] { flag = true; }); }, [&] { group.wait(); });
}

template <int Limit>
int64_t task_group_go(int64_t n) {
  return repeat_batches(n, batch, [] {
    weft::task_group group;
    if (Limit != 0) group.set_limit(Limit);
    return run_batch(group);
  });
}

inline int64_t async_context(int64_t n) {
  return repeat(n, [ctx = live_context()] { return weft::async(sample<small>).get(ctx) == mark; });
}

inline int64_t wait_group_go(int64_t n) {
  weft::wait_group group;
  return repeat_batches(n, batch, [&] { return run_batch(group); });
}

inline int64_t wait_group_count(int64_t n) {
  weft::wait_group group;
  return repeat(n, [&] {
    group.add(1);
    group.done();
    group.wait();
  });
}

inline int64_t wait_group_context(int64_t n) {
  weft::wait_group group;
  return repeat(n, [&, ctx = live_context()] {
    group.go([] {});
    return group.wait(ctx);
  });
}

inline int64_t read_local(int64_t n) {
  const weft::local<small> value;
  *value = mark;
  return repeat(n, [&] { return is_marked(*value); });
}

inline int64_t sleep_in_kernel(int64_t n) {
  return repeat(n, [] { weft::blocking([] { sleep_thread(moment); }); });
}

constexpr auto yield_once = [] { weft::yield(); };

constexpr auto goroutine_operations = std::to_array<operation>({
    {"go/small", go_with<small>, batch},
    {"go/large", go_with<large>, batch},
    {"go/move-only", go_with<move_only>, batch},
    {"go/named", [](int64_t n) { return go_with<small>(n, weft::go_options{.name = "worker"}); }, batch},
    {"async/small", async_get<small>},
    {"async/large", async_get<large>},
    {"async/move-only", async_get<move_only>},
    {"async/context", async_context},
    {"run", [](int64_t n) { return repeat(n, [] { return is_marked(weft::run(sample<small>)); }); }},
    {"yield/alone", [](int64_t n) { return repeat(n, yield_once); }},
    {"yield/pair", [](int64_t n) { return repeat_beside(n, yield_once, yield_once); }},
    {"wait_group/go", wait_group_go, batch},
    {"wait_group/add-done-wait", wait_group_count},
    {"wait_group/context", wait_group_context},
    {"task_group/go", task_group_go<0>, batch},
    {"task_group/limited", task_group_go<4>, batch},
    {"blocking", sleep_in_kernel},
    {"local", read_local},
    {"lock_os_thread", [](int64_t n) { return repeat(n, [] { const weft::os_thread_lock lock; }); }},
    {"goroutine_count", [](int64_t n) { return repeat(n, [] { return weft::goroutine_count() < 1'000'000; }); }},
    {"max_procs", [](int64_t n) { return repeat(n, [] { return weft::max_procs() > 0; }); }},
});

}  // namespace bench::operations
