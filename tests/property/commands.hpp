// Random command sequences for the models. RapidCheck makes them, prints its seed, and shrinks one that fails.
// A command is three small numbers that each model reads in its own way, so every sequence is valid, shrunk or not.
#pragma once

#include <array>
#include <functional>
#include <source_location>
#include <span>

#include "support/harness.hpp"

namespace weft_test {

struct command {
  unsigned action;
  unsigned subject;
  unsigned argument;
};

// The element of `choices` that `number` stands for.
auto& pick(std::ranges::random_access_range auto& choices, unsigned number) {
  return choices[number % std::ranges::size(choices)];
}

// Fails the current sequence, by throwing, unless `holds`.
void verify(bool holds, std::string_view what, std::source_location where = std::source_location::current());

template <class Error>
bool throws(std::invocable auto call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

// Runs `property` on random sequences, on a goroutine or a plain thread. Fails the test if it throws.
void for_all_sequences(const std::function<void(std::span<const command>)>& property);

// A Model holds weft's objects beside what it expects of them, and compares the two in apply().
template <std::default_initializable Model>
void check_model() {
  for_all_sequences([](std::span<const command> commands) {
    Model model;
    for (const command& next : commands) model.apply(next);
  });
}

// The models hold on any clock: they read weft::now() on both sides of a call, and allow whatever either reading
// would. This is the one place where they make time pass.
inline constexpr std::chrono::nanoseconds time_step = 100us;
inline void pass_time() { weft::sleep_for(time_step); }

// Past, zero, near, far and endless.
inline constexpr std::array<std::chrono::nanoseconds, 6> delays{-1h,           0ns, time_step / 2,
                                                                2 * time_step, 1h,  std::chrono::nanoseconds::max()};

// When `delay` from now ends. It saturates as weft does.
inline weft::time_point after(std::chrono::nanoseconds delay) {
  const weft::time_point now = weft::now();
  return now + std::clamp(delay, 0ns, weft::time_point::max() - now);
}

// Whether a model can afford to wait for `deadline`.
inline bool is_near(weft::time_point deadline) { return deadline < after(10 * time_step); }

}  // namespace weft_test
