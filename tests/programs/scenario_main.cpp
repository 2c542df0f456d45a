// The scenario program's entry, and its table of scenarios.
#include <sys/resource.h>

#include <map>

#include "programs/scenario.hpp"

namespace weft_test {
namespace {

auto& scenarios() {
  static std::map<std::string_view, void (*)()> all;
  return all;
}

}  // namespace

scenario::scenario(const char* name, void (*body)()) noexcept { scenarios().emplace(name, body); }

}  // namespace weft_test

int main(int argc, char** argv) {
  using namespace weft_test;
  require(argc == 2 && scenarios().contains(argv[1]), "the name of a scenario as the only argument");
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  scenarios()[argv[1]]();
  return main_status;
}
