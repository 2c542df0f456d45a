// The whole programs' table and command line. Each follows its namesake in ../go/programs step by step; change both
// or neither.
#include <weft/future.hpp>

#include <array>
#include <iostream>
#include <span>
#include <string>
#include <string_view>

#include "common/command_line.hpp"
#include "common/measure.hpp"
#include "programs/actors.hpp"
#include "programs/broker.hpp"
#include "programs/builder.hpp"
#include "programs/cache.hpp"
#include "programs/crawler.hpp"
#include "programs/divide.hpp"
#include "programs/lockstep.hpp"
#include "programs/pipeline.hpp"
#include "programs/proxy.hpp"
#include "programs/scatter.hpp"

namespace bench {
namespace {

constexpr auto specifications = std::to_array<specification>({
    {"pipeline", 1'000'000, 1, "ms"},
    {"actors", 320'000, actors::tellers, "ms"},
    {"cache", 3'840'000, cache::clients, "ms"},
    {"divide", 50'000'000, 1, "ms"},
    {"crawler", 50'000, 1, "ms"},
    {"broker", 400'000, broker::publishers, "ms"},
    {"scatter", 32'000, scatter::clients, "ms"},
    {"proxy", 8'000, proxy::clients, "ms"},
    {"builder", 192'000, builder::targets, "ms"},
    {"lockstep", 1'280'000, lockstep::workers, "ms"},
});

double launch(workload body, int64_t n) {
  return weft::run([=] { return body(n); });
}

void run_program(std::span<char*> arguments) {
  if (arguments.size() == 2 && std::string_view{arguments[1]} == "sizes") {
    for (const specification& each : specifications) std::cout << each.name << ' ' << each.default_n << '\n';
    return;
  }
  const workload_set programs{
      {"pipeline", pipeline::run}, {"actors", actors::run},     {"cache", cache::run},     {"divide", divide::run},
      {"crawler", crawler::run},   {"broker", broker::run},     {"scatter", scatter::run}, {"proxy", proxy::run},
      {"builder", builder::run},   {"lockstep", lockstep::run},
  };
  if (run_workload(arguments, specifications, programs, launch)) {
    print_result(std::string{arguments[1]} + "/peak", peak_mebibytes(), "MiB");
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::exit_status("programs", "PROGRAM [N] | list | sizes", [=] { bench::run_program({argv, argv + argc}); });
}
