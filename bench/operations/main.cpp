// Times each operation from a goroutine and from a plain thread. The command line is that of ../go/operations.
#include <weft/future.hpp>

#include <algorithm>
#include <iostream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/command_line.hpp"
#include "operations/channels.hpp"
#include "operations/goroutines.hpp"
#include "operations/io.hpp"
#include "operations/locks.hpp"
#include "operations/services.hpp"
#include "operations/time.hpp"

namespace bench::operations {
namespace {

constexpr int64_t usual_microseconds = 10'000;

// One disturbance is a large part of an operation of a few nanoseconds, so such a one is timed again, for a while.
constexpr double brief_ns = 10;
constexpr std::size_t most_timings = 9;
constexpr duration patience = 70ms;

struct timing {
  int64_t n;
  double each_ns;
};

timing time_run(const operation& chosen, int64_t n) {
  const stopwatch clock;
  const int64_t right = chosen.run(n);
  const double each_ns = ns_per_op(clock.elapsed(), n);
  if (right != n) throw std::runtime_error{std::string{chosen.name} + " came out wrong"};
  return {n, each_ns};
}

// Repeats the operation more and more often, until a run fills half of the budget at the best pace seen. So a stall
// in a short run does not end the search. Returns the last run.
timing fill_budget(const operation& chosen, duration budget) {
  const auto available = static_cast<double>(budget.count());
  double best = available;
  for (int64_t n = chosen.step, runs = 1;; ++runs) {
    const timing last = time_run(chosen, n);
    best = std::min(best, last.each_ns);
    if (runs > 1 && best * static_cast<double>(n) >= available / 2) return last;
    const int64_t fitting = std::min(static_cast<int64_t>(0.75 * available / best), 30 * n);
    n = (fitting / chosen.step + 1) * chosen.step;
  }
}

// The nanoseconds for each: of one run, or the median of several.
double measure(const operation& chosen, duration budget) {
  const stopwatch clock;
  const timing first = fill_budget(chosen, budget);
  std::vector<double> times{first.each_ns};
  while (first.each_ns < brief_ns && times.size() < most_timings && clock.elapsed() < patience) {
    times.push_back(time_run(chosen, first.n).each_ns);
  }
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

std::vector<operation> starting_with(std::string_view prefix) {
  std::vector<operation> found;
  for (const std::span<const operation> family :
       std::initializer_list<std::span<const operation>>{goroutine_operations, channel_operations, lock_operations,
                                                         time_operations, io_operations, service_operations}) {
    std::ranges::copy_if(family, std::back_inserter(found),
                         [&](const operation& each) { return each.name.starts_with(prefix); });
  }
  if (found.empty()) throw std::invalid_argument{"no operation starts with \"" + std::string{prefix} + '"'};
  return found;
}

void run(std::span<char*> arguments) {
  if (arguments.size() < 2 || arguments.size() > 3) throw std::invalid_argument{"wrong number of arguments"};
  const std::string_view name = arguments[1];
  const std::chrono::microseconds budget{arguments.size() == 3 ? parse_size(arguments[2], 1) : usual_microseconds};
  for (const operation& each : starting_with(name == "all" || name == "list" ? "" : name)) {
    if (name == "list") {
      std::cout << each.name << '\n';
      continue;
    }
    const auto timed = [&] { return measure(each, budget); };
    print_result("goroutine/" + std::string{each.name}, weft::run(timed), "ns/op", 2);
    print_result("thread/" + std::string{each.name}, timed(), "ns/op", 2);
  }
}

}  // namespace
}  // namespace bench::operations

int main(int argc, char** argv) {
  return bench::exit_status("operations", "PREFIX [MICROSECONDS] | all [MICROSECONDS] | list",
                            [=] { bench::operations::run({argv, argv + argc}); });
}
