// `weft_differential PROGRAMS [SEED]` generates programs, runs each on weft and on Go, and compares the outcomes.
// Both must give every outcome that the referee requires, and none that it does not allow.
#include <algorithm>
#include <iostream>
#include <random>
#include <sstream>

#include "differential/program.hpp"
#include "programs/scenario.hpp"

namespace weft_test::differential {
namespace {

class generator {
 public:
  explicit generator(unsigned seed) : random_(seed) {}

  program next() {
    program code;
    code.capacities.resize(1 + below(3));
    for (std::size_t& capacity : code.capacities) capacity = below(2) * (1 + below(2));
    code.goroutines.resize(2 + below(3));
    for (std::vector<std::string>& steps : code.goroutines) {
      steps.resize(1 + below(code.goroutines.size() == 2 ? most_steps : most_steps - 1));
      for (std::string& each : steps) each = step(code.capacities.size());
    }
    return code;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string step(std::size_t channels) {
    const auto channel = [&] { return below(16) == 0 ? 'n' : digit_of(below(channels)); };
    if (below(8) == 0) return {'c', channel()};
    std::string cases;
    for (std::size_t count = below(2) == 0 ? 1 : 2 + below(2); count != 0; --count) {
      const std::string one{below(2) == 0 ? 'r' : 's', channel()};
      if (!cases.contains(one)) cases += one;
    }
    return below(4) == 0 ? cases + "d-" : cases;
  }

  std::mt19937 random_;
};

// No string here needs an escape.
std::string json(const std::string& text) { return '"' + text + '"'; }
std::string json(std::size_t number) { return std::to_string(number); }

std::string joined(const std::ranges::range auto& items, const auto& show) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : ",").append(show(item));
  return text;
}

template <class T>
std::string json(const std::vector<T>& items) {
  return '[' + joined(items, [](const T& item) { return json(item); }) + ']';
}

std::string json(const trial& plan) {
  std::ostringstream text;
  text << R"({"Capacities":)" << json(plan.code.capacities) << R"(,"Goroutines":)" << json(plan.code.goroutines)
       << R"(,"Allowed":{)" << joined(plan.allowed, [](const outcome& end) { return json(end) + ":true"; })
       << R"(},"Required":{)"
       << joined(plan.required, [](const auto& entry) { return json(entry.first) + ':' + json(entry.second); })
       << R"(},"FreeRuns":)" << plan.free_runs << "}\n";
  return text.str();
}

void check(const std::string& runtime, const outcomes& seen, const trial& plan) {
  const auto fail = [&](const char* verb, const outcome& end) {
    require(false, runtime + verb + end + " for " + json(plan));
  };
  for (const outcome& end : seen) {
    if (!plan.allowed.contains(end)) fail(" never to give ", end);
  }
  for (const auto& [end, moves] : plan.required) {
    if (!seen.contains(end)) fail(" to give ", end);
  }
}

// Shows that the programs reach what they are meant to.
struct totals {
  void add(const trial& plan, const outcomes& on_weft, const outcomes& on_go) {
    differing += on_weft != on_go ? 1 : 0;
    for (const outcome& end : on_weft) {
      ++all;
      panics += end.contains('!') ? 1 : 0;
      defaults += end.contains(defaulted) ? 1 : 0;
      bool waits = false;
      for (std::size_t each = 0; each != plan.code.goroutines.size(); ++each) waits |= !!plan.code.next_step(end, each);
      deadlocks += waits ? 1 : 0;
    }
  }

  int all = 0;
  int panics = 0;
  int defaults = 0;
  int deadlocks = 0;
  int differing = 0;
};

void compare(int programs, unsigned seed) {
  const weft::process go =
      weft::process::start({WEFT_GO_INTERPRETER}, {.in = weft::stdio::pipe, .out = weft::stdio::pipe}).value();
  weft::io::buffered_reader answers{go.out()};
  generator source{seed};
  totals reached;
  for (int compared = 0; compared != programs;) {
    const std::optional<trial> plan = judge(source.next());
    if (!plan) continue;
    require(go.in().write(json(*plan)).has_value(), "the Go interpreter takes the program");
    const outcomes on_weft = run_on_weft(*plan);
    const auto answer = answers.read_line();
    require(answer && *answer, "the Go interpreter answers");
    std::istringstream words{std::string{**answer}};
    const outcomes on_go{std::istream_iterator<outcome>{words}, {}};
    check("Go", on_go, *plan);
    check("weft", on_weft, *plan);
    reached.add(*plan, on_weft, on_go);
    ++compared;
  }
  std::cout << programs << " programs, " << reached.all << " outcomes: " << reached.deadlocks << " with a deadlock, "
            << reached.panics << " with a panic, " << reached.defaults << " with a default. The sets differ, within "
            << "what the language allows, for " << reached.differing << " programs.\n";
}

}  // namespace
}  // namespace weft_test::differential

int main(int argc, char** argv) {
  weft_test::require(argc == 2 || argc == 3, "the number of programs, and perhaps a seed");
  const unsigned seed = argc == 3 ? static_cast<unsigned>(std::stoul(argv[2])) : std::random_device{}();
  weft_test::say("seed " + std::to_string(seed) + '\n');
  weft::run([&] { weft_test::differential::compare(std::stoi(argv[1]), seed); });
}
