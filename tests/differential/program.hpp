// Small programs over channels and select, as data that a referee, weft and Go (interpreter.go) all read.
//
// A step is a string of cases, each a letter and a channel: "r0" receives, "s1" sends and "c0" closes. The channel
// "n" is nil. Several cases make a select, and "d-" is its default. Step S of goroutine G sends the letter
// 'a' + 4 * G + S, so no value is sent twice. A panic ends its goroutine.
//
// An outcome has two characters for each step of each goroutine: the index of the case that ran and its result.
// A step that never completes is "..", so an outcome shows who is left in a deadlock.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace weft_test::differential {

inline constexpr std::size_t most_steps = 4;

// Results other than a received letter.
inline constexpr char sent = 'S';
inline constexpr char drained = 'Z';
inline constexpr char closed = 'C';
inline constexpr char defaulted = 'D';
inline constexpr const char* panicked = "!!";

using outcome = std::string;
using outcomes = std::set<outcome>;

struct program {
  [[nodiscard]] outcome start() const {
    outcome nothing_done(2 * most_steps * goroutines.size(), '.');
    return nothing_done;
  }

  // The step that the goroutine is at, unless it has ended.
  [[nodiscard]] std::optional<std::size_t> next_step(const outcome& so_far, std::size_t goroutine) const {
    for (std::size_t step = 0; step != goroutines[goroutine].size(); ++step) {
      const char mark = so_far[place_of(goroutine, step)];
      if (mark == '.') return step;
      if (mark == '!') break;
    }
    return std::nullopt;
  }

  static std::size_t place_of(std::size_t goroutine, std::size_t step) { return 2 * (most_steps * goroutine + step); }
  static char letter_of(std::size_t goroutine, std::size_t step) {
    return static_cast<char>('a' + most_steps * goroutine + step);
  }

  std::vector<std::size_t> capacities;
  std::vector<std::vector<std::string>> goroutines;
};

inline std::size_t index_of(char digit) { return static_cast<std::size_t>(digit - '0'); }
inline char digit_of(std::size_t index) { return static_cast<char>('0' + index); }

// An order of steps. "1" is a step of goroutine 1; "12" is one of goroutine 1, which waits, met by goroutine 2.
using schedule = std::vector<std::string>;

// A program, with all that the referee says of it.
struct trial {
  program code;
  // What the language allows. A run that reaches one of these has ended.
  outcomes allowed;
  // Those that a scheduler must be able to give, each with an order that leads there if select chooses so.
  std::map<outcome, schedule> required;
  int free_runs = 0;
};

// Tries every order and every choice. Empty if the outcomes are too many, or one too unlikely, to be sought.
[[nodiscard]] std::optional<trial> judge(const program& code);

// What weft gives in the free runs, and in runs that are steered towards each required outcome.
[[nodiscard]] outcomes run_on_weft(const trial& plan);

}  // namespace weft_test::differential
