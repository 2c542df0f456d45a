// A plug-in with weft linked into it. It leaves a timer pending, so the runtime has work after the plug-in is closed.
#include "support/common.hpp"

extern "C" int plugin_sum(int count) {
  using namespace weft_test;
  std::atomic<int> sum = 0;
  in_parallel(count, [&](int i) {
    weft::sleep_for(100us);
    sum += i;
  });
  weft::go([] { weft::sleep_for(20ms); });
  return sum;
}
