// Usage: weft_models scenarios|orderings|survey [TIMES [SCENARIO]]
//
// scenarios  Each passes.
// orderings  Each ordering that orderings.txt says is caught makes its scenario fail when it is removed.
// survey     Each ordering that a scenario reaches is in that file, and those said not to be caught are not.
//
// TIMES multiplies the number of executions.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <ranges>
#include <stdexcept>
#include <string>
#include <vector>

#include "checker.hpp"
#include "os/text.hpp"

namespace weft::models {
namespace {

constexpr std::string_view caught_by = "caught by ";

// A search that is meant to fail stops when it does, so it can be given far longer than it should need.
constexpr std::uint64_t patience = 30;

struct options {
  std::uint64_t times = 1;
  std::string_view only;

  [[nodiscard]] bool includes(const scenario& each) const { return only.empty() || each.name == only; }
};

struct claim {
  std::string file;
  unsigned line;
  effect kind;
  const scenario* catcher;  // null if none catches it

  [[nodiscard]] ordering subject() const { return {file, line, kind}; }
};

std::string_view name_of(effect kind) {
  return std::array{"acquire", "release", "fence"}[static_cast<std::size_t>(kind)];
}

std::ostream& operator<<(std::ostream& out, const ordering& shown) {
  return out << shown.file << ':' << shown.line << ' ' << name_of(shown.kind);
}

std::vector<std::string> lines_of(const std::string& file) {
  std::ifstream in{WEFT_SOURCE_DIR "/" + file};
  if (!in) throw std::runtime_error{"cannot read " + file};
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

// `text` may end in " #N", for the Nth line that holds it.
unsigned line_with(const std::string& file, std::string_view text) {
  const bool numbered = text.size() > 3 && text.substr(text.size() - 3, 2) == " #";
  int left = numbered ? text.back() - '0' : 1;
  unsigned number = 0;
  for (const std::string& line : lines_of(file)) {
    ++number;
    if (line.contains(text.substr(0, text.size() - (numbered ? 3 : 0))) && --left == 0) return number;
  }
  throw std::runtime_error{"orderings.txt: " + file + " has no line with `" + std::string{text} + "`"};
}

const scenario& scenario_named(std::string_view name) {
  const auto found = std::ranges::find(scenarios(), name, &scenario::name);
  if (found == scenarios().end()) throw std::runtime_error{"there is no scenario " + std::string{name}};
  return *found;
}

std::vector<claim> read_claims() {
  std::vector<claim> claims;
  std::string file;
  for (const std::string& line : lines_of("tests/models/orderings.txt")) {
    if (line.empty() || line.starts_with('#')) continue;
    if (!line.starts_with(' ')) {
      file = line;
      continue;
    }
    std::vector<std::string_view> fields;
    for (const auto field : std::views::split(line, '|')) fields.push_back(os::trimmed({field.begin(), field.end()}));
    const std::size_t before = claims.size();
    for (const effect kind : {effect::acquire, effect::release, effect::fence}) {
      if (fields.size() != 3 || !fields[0].contains(name_of(kind))) continue;
      claims.push_back(
          {file, line_with(file, fields[1]), kind,
           fields[2].starts_with(caught_by) ? &scenario_named(fields[2].substr(caught_by.size())) : nullptr});
    }
    if (claims.size() == before) throw std::runtime_error{"orderings.txt: cannot understand:" + line};
  }
  return claims;
}

// In a process of its own, since a runtime that lacks an ordering may crash.
bool is_caught(const ordering& removed, const scenario& checked, std::uint64_t times) {
  std::cout.flush();
  const pid_t child = fork();
  if (child == 0) {
    const verdict found = check(checked, times * checked.executions, removed);
    if (!found.passed) {
      std::cout << removed << ": caught by " << checked.name << " in execution " << found.executions << ": "
                << found.failure << '\n';
    }
    std::cout.flush();
    _exit(found.passed ? 0 : 1);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) throw std::runtime_error{"cannot start a process"};
  if (WIFSIGNALED(status)) std::cout << removed << ": caught by " << checked.name << ": a crash\n";
  return status != 0;
}

bool passes(const scenario& checked, std::uint64_t times) {
  const verdict found = check(checked, times * checked.executions);
  std::cout << checked.name << (found.passed ? ": passed " : ": FAILED in execution ") << found.executions << '\n'
            << std::flush;
  return found.passed;
}

bool check_scenarios(const options& asked) {
  return std::ranges::count_if(scenarios(), [&](const scenario& each) {
           return asked.includes(each) && !passes(each, asked.times);
         }) == 0;
}

bool check_orderings(const options& asked) {
  bool all_caught = true;
  for (const claim& each : read_claims()) {
    if (each.catcher == nullptr || !asked.includes(*each.catcher)) continue;
    if (is_caught(each.subject(), *each.catcher, patience * asked.times)) continue;
    std::cout << each.subject() << ": FAILED: " << each.catcher->name << " passes without it\n";
    all_caught = false;
  }
  return all_caught;
}

bool survey(const options& asked) {
  std::vector<claim> claims = read_claims();
  bool is_right = true;
  for (const scenario& checked : scenarios()) {
    if (!asked.includes(checked)) continue;
    if (!passes(checked, 1)) return false;
    for (const ordering& each : orderings_reached()) {
      const auto listed = std::ranges::find(claims, each, &claim::subject);
      if (listed == claims.end()) {
        claims.push_back({std::string{each.file}, each.line, each.kind, &checked});
        std::cout << each << ": FAILED: not in orderings.txt:" << lines_of(claims.back().file).at(each.line - 1)
                  << '\n';
        is_right = false;
      } else if (listed->catcher == nullptr && is_caught(each, checked, asked.times)) {
        listed->catcher = &checked;
        is_right = false;
      }
    }
  }
  return is_right;
}

int run(std::span<const std::string_view> words) {
  options asked;
  if (words.size() > 1) asked.times = os::whole_number<std::uint64_t>(words[1]).value_or(0);
  if (words.size() > 2) asked.only = scenario_named(words[2]).name;
  const std::string_view mode = words.empty() || words.size() > 3 || asked.times == 0 ? "" : words[0];
  if (mode == "scenarios") return check_scenarios(asked) ? 0 : 1;
  if (mode == "orderings") return check_orderings(asked) ? 0 : 1;
  if (mode == "survey") return survey(asked) ? 0 : 1;
  throw std::runtime_error{"usage: weft_models scenarios|orderings|survey [TIMES [SCENARIO]]"};
}

}  // namespace
}  // namespace weft::models

int main(int count, char** words) try {
  return weft::models::run(std::vector<std::string_view>(words + 1, words + count));
} catch (const std::runtime_error& error) {
  std::cerr << "weft_models: " << error.what() << '\n';
  return 2;
}
