// Scenarios are whole programs that share one executable: `weft_scenario NAME`. The tests judge one by its status
// and output. Each starts in a process that has not used weft yet.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <source_location>

#include "support/common.hpp"

namespace weft_test {

struct scenario {
  scenario(const char* name, void (*body)()) noexcept;
};

// The status that main returns after the scenario.
inline int main_status = 0;

inline void require(bool holds, std::string_view what, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: expected: %.*s\n", where.file_name(), where.line(), static_cast<int>(what.size()),
               what.data());
  std::_Exit(1);
}

// Unbuffered, so that it survives an abort.
inline void say(std::string_view text) {
  require(write(STDOUT_FILENO, text.data(), text.size()) == std::ssize(text), "standard output is writable");
}

// Returns once `count` new goroutines have each begun to wait for `gate` to close.
inline void park_crowd(int count, const weft::chan<int>& gate) {
  weft::wait_group started;
  started.add(count);
  for (int i = 0; i < count; ++i) {
    weft::go([&started, gate] {
      started.done();
      gate.recv();
    });
  }
  started.wait();
}

}  // namespace weft_test

#define SCENARIO(name)                                      \
  void scenario_##name();                                   \
  const scenario registered_##name{#name, scenario_##name}; \
  void scenario_##name()
