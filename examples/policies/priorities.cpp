// An urgent request overtakes a long queue of batch jobs, and those are all done in the end.
#include <atomic>
#include <chrono>
#include <cstdio>

#include <weft/weft.hpp>

using namespace std::chrono_literals;

int main() {
  constexpr int jobs = 2000;
  std::atomic<int> done{0};
  weft::wait_group indexing;
  for (int job = 0; job < jobs; ++job) {
    indexing.go({.priority = weft::priority::batch}, [&] {
      for (const weft::time_point end = weft::now() + 200us; weft::now() < end;) {
      }
      ++done;
    });
  }

  const int ahead = weft::run({.priority = weft::priority::urgent}, [&] { return done.load(); });
  indexing.wait();
  std::printf("the request came last, and ran after %d of %d batch jobs\n", ahead, done.load());
  return ahead < jobs && done == jobs ? 0 : 1;
}
