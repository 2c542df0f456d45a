// What `hoglate`'s ticker costs its spinners: their throughput with it and without. The twin of ../go/spinners.
#include <weft/weft.hpp>

#include "common/measure.hpp"
#include "weft/load.hpp"

int main() {
  weft::run([] {
    // The two cases alternate, so that a drift in the machine's speed falls on both.
    constexpr int rounds = 4;
    constexpr std::int64_t ticks = 250;
    double alone = 0;
    double ticked = 0;
    for (int round = 0; round < rounds; ++round) {
      bench::background_load undisturbed{bench::spin};
      weft::sleep_for(ticks * bench::tick_period);
      alone += undisturbed.finish() / rounds;

      bench::background_load disturbed{bench::spin};
      bench::tick_lateness(ticks);
      ticked += disturbed.finish() / rounds;
    }
    bench::print_result("spinners/alone", alone / 1e6, "Mspins/s");
    bench::print_result("spinners/ticked", ticked / 1e6, "Mspins/s");
    bench::print_result("spinners/kept", 100 * ticked / alone, "%");
  });
}
