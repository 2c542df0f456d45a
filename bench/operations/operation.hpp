// What an operation is, and the loops and values that the families share. Each family follows its namesake in
// ../go/operations step by step; change both or neither.
#pragma once

#include <weft/context.hpp>
#include <weft/wait_group.hpp>

#include <array>
#include <chrono>
#include <concepts>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include "common/measure.hpp"

namespace bench::operations {

using namespace std::chrono_literals;

struct operation {
  std::string_view name;
  int64_t (*run)(int64_t n);  // does it n times, and returns how often it came out right
  int64_t step = 1;           // n is a multiple of this
};

// A time that never comes during a run.
constexpr std::chrono::minutes distant{1};

// The shortest wait that still arms a timer.
constexpr std::chrono::microseconds moment{1};

// How many of n calls return true. A call that returns nothing counts.
template <std::invocable Step>
int64_t repeat(int64_t n, Step step) {
  int64_t right = 0;
  for (int64_t i = 0; i < n; ++i) {
    asm volatile("" : : "r"(&step) : "memory");  // so that no call is hoisted out of the loop, or merged
    if constexpr (std::is_void_v<std::invoke_result_t<Step>>) {
      step();
      ++right;
    } else if (step()) {
      ++right;
    }
  }
  return right;
}

// The same, while a goroutine calls `partner` n times.
template <std::invocable Partner, std::invocable Step>
int64_t repeat_beside(int64_t n, Partner partner, Step step) {
  weft::wait_group beside;
  beside.go([&] { repeat(n, partner); });
  const int64_t right = repeat(n, step);
  beside.wait();
  return right;
}

// The same, for a call that does the operation `size` times.
template <std::invocable Batch>
int64_t repeat_batches(int64_t n, int64_t size, Batch batch) {
  return size * repeat(n / size, batch);
}

// A context that could end, and does not.
inline weft::context live_context() { return weft::with_cancel(weft::context::background()); }

// The three kinds of value. Each sample carries this mark.
constexpr int64_t mark = 42;
using small = int64_t;
using large = std::array<int64_t, 32>;
using move_only = std::unique_ptr<int64_t>;

template <class T>
T sample() {
  if constexpr (std::same_as<T, move_only>) {
    return std::make_unique<int64_t>(mark);
  } else {
    return T{mark};
  }
}

inline bool is_marked(small value) { return value == mark; }
inline bool is_marked(const large& value) { return value.front() == mark; }
inline bool is_marked(const move_only& value) { return value && *value == mark; }

}  // namespace bench::operations
