// Go's rules for channels and select, applied in every possible order.
//
// The language lets any send meet any receive on an unbuffered channel, unless both have a default. A scheduler is
// required to give only the meetings in which one side had nothing else to do, and so was waiting.
#include <algorithm>

#include "differential/program.hpp"

namespace weft_test::differential {
namespace {

struct state {
  outcome so_far;
  std::vector<std::string> buffers;
  std::string closed_channels;  // their digits
  schedule moves;
  std::size_t odds = 1;  // against the choices that select has made
};

struct position {
  std::size_t goroutine;
  std::size_t step;
  std::string_view cases;
};

class explorer {
 public:
  explorer(const program& code, bool only_required) : code_(code), only_required_(only_required) {
    explore({.so_far = code.start(), .buffers{code.capacities.size(), ""}, .closed_channels{}, .moves{}});
  }

  std::map<outcome, state> ends;

 private:
  void explore(const state& from) {
    std::string key = from.so_far;
    for (const std::string& buffer : from.buffers) key.append("/").append(buffer);
    if (!seen_.insert(key).second) return;

    std::vector<position> live;
    for (std::size_t goroutine = 0; goroutine != code_.goroutines.size(); ++goroutine) {
      if (const auto step = code_.next_step(from.so_far, goroutine)) {
        live.push_back({goroutine, *step, code_.goroutines[goroutine][*step]});
      }
    }
    std::vector<state> successors;
    for (const position& first : live) {
      std::ranges::move(alone(from, first), std::back_inserter(successors));
      for (const position& second : live) std::ranges::move(meet(from, first, second), std::back_inserter(successors));
    }
    if (successors.empty()) ends.emplace(from.so_far, from);
    for (const state& next : successors) explore(next);
  }

  static void record(state& changed, const position& at, std::size_t offset, char result) {
    const std::size_t place = program::place_of(at.goroutine, at.step);
    changed.so_far[place] = result == '!' ? result : digit_of(offset / 2);
    changed.so_far[place + 1] = result;
  }

  // The result of a case that needs no partner, if it can proceed.
  std::optional<char> attempt(state& changed, const position& at, char kind, char channel) const {
    if (channel == 'n') return kind == 'c' ? std::optional{'!'} : std::nullopt;
    const bool is_closed = changed.closed_channels.contains(channel);
    std::string& buffer = changed.buffers[index_of(channel)];
    if (kind == 'r') {
      if (buffer.empty()) return is_closed ? std::optional{drained} : std::nullopt;
      const char letter = buffer.front();
      buffer.erase(0, 1);
      return letter;
    }
    if (is_closed) return '!';
    if (kind == 'c') {
      changed.closed_channels += channel;
      return closed;
    }
    if (buffer.size() == code_.capacities[index_of(channel)]) return std::nullopt;
    buffer += program::letter_of(at.goroutine, at.step);
    return sent;
  }

  // A partner may always be late, so none prevents the default, which is the last case.
  [[nodiscard]] std::vector<state> alone(const state& from, const position& at) const {
    std::vector<state> choices;
    for (std::size_t offset = 0; offset != at.cases.size(); offset += 2) {
      if (at.cases[offset] == 'd' && !choices.empty()) break;
      state next = from;
      const auto result =
          at.cases[offset] == 'd' ? defaulted : attempt(next, at, at.cases[offset], at.cases[offset + 1]);
      if (!result) continue;
      record(next, at, offset, *result);
      next.moves.push_back({digit_of(at.goroutine)});
      choices.push_back(std::move(next));
    }
    for (state& each : choices) each.odds *= choices.size();
    return choices;
  }

  [[nodiscard]] std::vector<state> meet(const state& from, const position& waiter, const position& comer) const {
    std::vector<state> meetings;
    if (&waiter == &comer || waiter.cases.contains('d')) return meetings;
    if (only_required_ && !alone(from, waiter).empty()) return meetings;
    for (std::size_t here = 0; here != waiter.cases.size(); here += 2) {
      const char channel = waiter.cases[here + 1];
      const bool waiter_sends = waiter.cases[here] == 's';
      if (channel == 'n' || waiter.cases[here] == 'c' || from.closed_channels.contains(channel)) continue;
      if (code_.capacities[index_of(channel)] != 0) continue;
      const std::size_t there = comer.cases.find(std::string{waiter_sends ? 'r' : 's', channel});
      if (there == std::string_view::npos) continue;
      state& next = meetings.emplace_back(from);
      record(next, waiter, here, waiter_sends ? sent : program::letter_of(comer.goroutine, comer.step));
      record(next, comer, there, waiter_sends ? program::letter_of(waiter.goroutine, waiter.step) : sent);
      next.moves.push_back({digit_of(waiter.goroutine), digit_of(comer.goroutine)});
      next.odds *= comer.cases.size() / 2;
    }
    return meetings;
  }

  const program& code_;
  const bool only_required_;
  std::set<std::string> seen_;
};

// A goroutine that waits on nil channels alone cannot be released, so each run may leave one behind.
bool strands_a_goroutine(const program& code) {
  return std::ranges::any_of(code.goroutines, [](const std::vector<std::string>& steps) {
    return std::ranges::any_of(steps, [](const std::string& step) { return step.find_first_of("012cd") == step.npos; });
  });
}

}  // namespace

std::optional<trial> judge(const program& code) {
  constexpr std::size_t most_outcomes = 40;
  constexpr std::size_t worst_odds = 16;
  const bool strands = strands_a_goroutine(code);
  trial plan{.code = code, .allowed{}, .required{}, .free_runs = strands ? 1 : 20};
  for (const auto& [end, last] : explorer{code, true}.ends) {
    if (last.odds > (strands ? 2 : worst_odds)) return std::nullopt;
    plan.required.emplace(end, last.moves);
  }
  if (plan.required.size() > (strands ? 3 : most_outcomes)) return std::nullopt;
  for (const auto& [end, last] : explorer{code, false}.ends) plan.allowed.insert(end);
  return plan;
}

}  // namespace weft_test::differential
