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
#include "operations/time.hpp"

namespace bench::operations {
namespace {

constexpr int64_t usual_microseconds = 10'000;

// Repeats the operation more and more often, until a run fills half of the budget at the best pace seen. So a stall
// in a short run does not end the search. Returns the last run's nanoseconds for each.
double measure(const operation& chosen, duration budget) {
  const auto available = static_cast<double>(budget.count());
  double best = available;
  for (int64_t n = chosen.step, runs = 1;; ++runs) {
    const stopwatch clock;
    const int64_t right = chosen.run(n);
    const double each = ns_per_op(clock.elapsed(), n);
    if (right != n) throw std::runtime_error{std::string{chosen.name} + " came out wrong"};
    best = std::min(best, each);
    if (runs > 1 && best * static_cast<double>(n) >= available / 2) return each;
    const int64_t fitting = std::min(static_cast<int64_t>(0.75 * available / best), 30 * n);
    n = (fitting / chosen.step + 1) * chosen.step;
  }
}

std::vector<operation> starting_with(std::string_view prefix) {
  std::vector<operation> found;
  for (const std::span<const operation> family : std::initializer_list<std::span<const operation>>{
           goroutine_operations, channel_operations, lock_operations, time_operations, io_operations}) {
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
    print_result("goroutine/" + std::string{each.name}, weft::run(timed), "ns/op");
    print_result("thread/" + std::string{each.name}, timed(), "ns/op");
  }
}

}  // namespace
}  // namespace bench::operations

int main(int argc, char** argv) {
  return bench::exit_status("operations", "PREFIX [MICROSECONDS] | all [MICROSECONDS] | list",
                            [=] { bench::operations::run({argv, argv + argc}); });
}
