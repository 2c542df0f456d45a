// Static pools must let the process end while they have idle threads, a waiter, and a factory that never returns.
#include <weft/blocking_pool.hpp>

#include "support/common.hpp"

namespace {

weft::blocking_pool threads;
weft::pool<int> stuck{{}, [] { return *weft::chan<int>{}.recv(); }};

}  // namespace

int main() {
  weft::go([] { static_cast<void>(stuck.acquire()); });
  const bool is_opening = weft_test::eventually([] { return stuck.stats().open == 1; });
  return is_opening && threads.run(weft::tier::read, [] { return 7; }) == 7 ? 0 : 1;
}
