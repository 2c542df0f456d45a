// Uses weft::testing with no framework. Its argument names what to do.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include <weft/testing.hpp>
#include <weft/weft.hpp>

namespace {

using namespace std::chrono_literals;
namespace testing = weft::testing;

void print_seeds() {
  testing::explore({.seeds = 3}, [] { std::fputs((std::to_string(testing::seed()) + ' ').c_str(), stdout); });
}

void wait_for_ever() { weft::chan<int>{}.recv(); }

void abort_at_fourth_seed() {
  testing::explore([] {
    if (testing::seed() == 4) std::abort();
  });
}

void stall() {
  testing::run({.stall_limit = 200ms}, [] {
    std::mutex lock;
    const std::lock_guard guard{lock};
    weft::run([&] { const std::lock_guard again{lock}; });
  });
}

void leave_goroutines_behind() {
  const weft::chan<int> wakes;
  const auto body = [&] {
    weft::go({.name = "ghost"}, [wakes] { wakes.recv(); });
    weft::go({.name = "ghost"}, [] {
      const std::vector<int> owned(100);
      weft::sleep_for(1s);
    });
  };
  if (!testing::find_failure(body)) std::abort();
  wakes.close();
}

void deadlock_after_failure() {
  leave_goroutines_behind();
  weft::run(wait_for_ever);
}

void race() {
  testing::run([] {
    [[maybe_unused]] static volatile int shared = 0;
    weft::go([] { shared = 1; });
    weft::go([] { shared = 2; });
  });
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string_view, void (*)()> cases{
      {"print_seeds", print_seeds},
      {"deadlock", [] { testing::run(wait_for_ever); }},
      {"abort", abort_at_fourth_seed},
      {"stall", stall},
      {"exit_after_failure", leave_goroutines_behind},
      {"deadlock_after_failure", deadlock_after_failure},
      {"race", race},
  };
  cases.at(count == 2 ? arguments[1] : "")();
}
