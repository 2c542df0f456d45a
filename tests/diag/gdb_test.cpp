// The commands of tools/weft-gdb.py, on dump_program and on its core file.
#include "support/harness.hpp"
#include "support/scratch_folder.hpp"

namespace weft_test {
namespace {

using testing::ContainsRegex;

using gdb_solo = runtime_test;

std::string run_gdb(const std::vector<std::string>& commands, const std::string& core = {}) {
  std::vector<std::string> line{WEFT_GDB, "-batch", "-nx", "-iex", "set debuginfod enabled off", "-x", WEFT_GDB_SCRIPT};
  for (const std::string& each : commands) line.insert(line.end(), {"-ex", each});
  line.emplace_back(WEFT_DUMP_PROGRAM);
  if (!core.empty()) line.push_back(core);
  const outcome result = run_program(line);
  return result.out + result.err;
}

void expect_goroutines(const std::string& shown) {
  EXPECT_THAT(shown, ContainsRegex("\n  goroutine 1 \\[chan receive\\]: bystander  in "));
  // The monitor may see its thread stopped before it is stopped itself.
  EXPECT_THAT(shown, ContainsRegex("\n\\* goroutine [0-9]+ \\[(running|syscall)\\]: culprit  on LWP"));
  EXPECT_THAT(shown, ContainsRegex("await_forever[^\n]*\n#[^\n]*serve_customer(.|\n)*goroutine_main"));
  EXPECT_THAT(shown, ContainsRegex("culprit\n#0 [^\n]*all_is_parked"));
  EXPECT_THAT(shown, HasSubstr("There is no goroutine 999"));
  EXPECT_THAT(shown, Not(HasSubstr("Python Exception")));
}

TEST_F(gdb_solo, lists_and_backtraces_goroutines_live_and_in_a_core_file) {
  const scratch_folder folder;
  const std::string core = folder.path("core");
  const std::vector<std::string> looks{"info goroutines", "goroutine 1 bt", "goroutine all", "goroutine 999 bt"};
  std::vector<std::string> live{"break all_is_parked", "run debugger"};
  live.insert(live.end(), looks.begin(), looks.end());
  // A sanitizer's shadow memory would make it terabytes.
  if (!sanitized) live.push_back("goroutine-core " + core);
  expect_goroutines(run_gdb(live));
  if (!sanitized) expect_goroutines(run_gdb(looks, core));
}

}  // namespace
}  // namespace weft_test
