// Runs a program on weft. interpreter.go does the same on Go, function for function.
//
// A conductor hears of each completed step. The run has ended when what it has heard is an allowed outcome. It then
// closes every channel: a goroutine that was really waiting sees only that, and any other result spoils the outcome.
#include <algorithm>
#include <memory>
#include <random>

#include "differential/program.hpp"
#include "support/common.hpp"

namespace weft_test::differential {
namespace {

struct event {
  std::size_t place;
  std::string mark;
};

// What the goroutines of one run share. They may outlive it.
struct stage {
  [[nodiscard]] weft::chan<char> channel(char name) const { return name == 'n' ? nullptr : channels[index_of(name)]; }

  std::vector<weft::chan<char>> channels;
  std::vector<weft::chan<bool>> permits;  // a step needs one, until these are closed
  weft::chan<event> events{32};
  std::atomic<bool> over = false;
};

std::string perform(const stage& shared, const std::string& step, char letter) try {
  const weft::chan<char> first = shared.channel(step[1]);
  if (step.size() == 2 && step[0] == 'r') return {'0', first.recv().value_or(drained)};
  if (step.size() == 2) {
    step[0] == 's' ? first.send(letter) : first.close();
    return {'0', step[0] == 's' ? sent : closed};
  }
  if (step.size() == 4 && step[0] == 's' && step[2] == 'd') {
    return first.try_send(letter) ? std::string{'0', sent} : std::string{'1', defaulted};
  }
  char result = sent;
  std::vector<weft::select_case> cases;
  for (std::size_t offset = 0; offset != step.size(); offset += 2) {
    if (step[offset] == 'd') {
      cases.emplace_back(weft::otherwise([&] { result = defaulted; }));
    } else if (step[offset] == 's') {
      cases.emplace_back(weft::on_send(shared.channel(step[offset + 1]), letter));
    } else {
      cases.emplace_back(weft::on_recv(shared.channel(step[offset + 1]),
                                       [&](std::optional<char> value) { result = value.value_or(drained); }));
    }
  }
  const std::size_t chosen = weft::select(cases);
  return {digit_of(chosen), result};
} catch (const weft::usage_error&) {
  return panicked;
}

void play(const stage& shared, const std::vector<std::string>& steps, std::size_t goroutine, std::size_t yields) {
  for (std::size_t step = 0; step != steps.size(); ++step, yields /= 4) {
    shared.permits[goroutine].recv();
    if (yields % 4 == 1) weft::yield();
    const std::string mark = perform(shared, steps[step], program::letter_of(goroutine, step));
    const bool last = mark == panicked || shared.over;  // read first: this very event may end the run
    shared.events.send({program::place_of(goroutine, step), mark});
    if (last) return;
  }
}

class conductor {
 public:
  conductor(const trial& plan, std::size_t yields) : plan_(plan), heard_(plan.code.start()) {
    for (const std::size_t capacity : plan.code.capacities) shared_->channels.emplace_back(capacity);
    for (std::size_t count = plan.code.goroutines.size(); count != 0; --count) shared_->permits.emplace_back(1);
    for (std::size_t goroutine = 0; goroutine != plan.code.goroutines.size(); ++goroutine, yields >>= 8U) {
      weft::go([shared = shared_, steps = plan.code.goroutines[goroutine], goroutine, yields] {
        play(*shared, steps, goroutine, yields);
      });
    }
  }

  // Lets one move happen at a time, for as long as the results are those of `wanted`.
  void steer(const schedule& moves, const outcome& wanted, std::chrono::microseconds time_to_park) {
    for (const std::string& move : moves) {
      shared_->permits[index_of(move[0])].send(true);
      if (move.size() == 2) {
        weft::yield();
        weft::sleep_for(time_to_park);
        shared_->permits[index_of(move[1])].send(true);
      }
      for (std::size_t count = move.size(); count != 0; --count) {
        const std::optional<event> next = hear();
        if (!next || wanted.compare(next->place, 2, next->mark) != 0) return;
      }
    }
  }

  outcome finish() {
    for (const weft::chan<bool>& permit : shared_->permits) permit.close();
    while (!plan_.allowed.contains(heard_) && count_waiting("rscd") != 0) {
      if (!hear()) return heard_ + "+hung";
    }
    outcome ended = heard_;
    std::size_t releasable = count_waiting("012");
    if (releasable != 0) weft::yield();
    shared_->over = true;
    for (const weft::chan<char>& channel : shared_->channels) {
      if (!channel.closed()) channel.close();
    }
    for (; releasable != 0; --releasable) {
      const std::optional<event> next = hear();
      if (!next || (next->mark != panicked && next->mark[1] != drained)) return heard_ + "+released";
    }
    return ended;
  }

 private:
  std::optional<event> hear() {
    weft::result<event> next = shared_->events.recv(limit_);
    if (!next) return std::nullopt;
    heard_.replace(next->place, 2, next->mark);
    return std::move(*next);
  }

  // How many goroutines are at a step that has one of `characters`.
  [[nodiscard]] std::size_t count_waiting(std::string_view characters) const {
    std::size_t count = 0;
    for (std::size_t goroutine = 0; goroutine != plan_.code.goroutines.size(); ++goroutine) {
      const std::optional<std::size_t> step = plan_.code.next_step(heard_, goroutine);
      if (step && plan_.code.goroutines[goroutine][*step].find_first_of(characters) != std::string::npos) ++count;
    }
    return count;
  }

  const trial& plan_;
  const std::shared_ptr<stage> shared_ = std::make_shared<stage>();
  const weft::context limit_ = weft::with_timeout({}, patience);
  outcome heard_;
};

}  // namespace

outcomes run_on_weft(const trial& plan) {
  // At the referee's worst odds, so many attempts all miss less than once in 10^50 times.
  constexpr int most_attempts = 2000;
  outcomes seen;
  const auto note = [&](const outcome& end) { return plan.allowed.contains(*seen.insert(end).first); };
  std::mt19937 yields{std::mt19937::default_seed};
  for (int run = 0; run != plan.free_runs; ++run) {
    if (!note(conductor{plan, yields()}.finish())) return seen;
  }
  for (const auto& [wanted, moves] : plan.required) {
    for (int attempt = 0; attempt != most_attempts && !seen.contains(wanted); ++attempt) {
      conductor steered{plan, 0};
      steered.steer(moves, wanted, 20us * (attempt / 8));
      if (!note(steered.finish())) return seen;
    }
  }
  return seen;
}

}  // namespace weft_test::differential
