// `weft_victim WHEN FAULT` runs the mixed load twice, and says "finished". It brings the fault about itself during the
// first round if WHEN is "midway"; with "start" it leaves that to weft_with.
//
// Its last act is to overflow a new stack, which has to be reported whatever has failed.
#include <sys/resource.h>

#include <climits>

#include "faults/faults.hpp"
#include "programs/scenario.hpp"
#include "soak/load.hpp"

namespace weft_test {
namespace {

void suffer(std::string_view fault, bool midway) {
  std::vector<activity> load = runtime_activities();
  // Goroutines that spin for each other need a thread each.
  if (fault == "threads") std::erase_if(load, [](const activity& each) { return each.name == "computing"; });
  std::vector<activity> first_round = load;
  if (midway) first_round.insert(first_round.begin() + 3, {"fault", [fault] { inject_fault(fault); }});
  weft::run([&] {
    run_together(first_round);
    // These need what the first round cannot have left behind: a new P, new stacks and new threads. Whether the
    // load needs a heavy fence is chance.
    weft::detail::real_atomics::heavy_fence();
    weft::set_max_procs(weft::max_procs() + 1);
    weft::async({.stack_size = 2 << 20}, [] {}).get();
    in_parallel(100, [](int /*worker*/) { weft::blocking([] { usleep(5000); }); });
    run_together(load);
  });
}

}  // namespace
}  // namespace weft_test

int main(int argc, char** argv) {
  using namespace weft_test;
  require(argc == 3, "start or midway, and the name of a fault");
  const bool midway = std::string_view{argv[1]} == "midway";
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  if (midway) prepare_fault(argv[2]);
  try {
    suffer(argv[2], midway);
  } catch (const std::system_error& error) {
    say(error.code().message());
    return 0;
  }
  say("finished");
  weft::async({.stack_size = 64 << 10}, [] { descend(INT_MAX, [] {}); }).get();
}
