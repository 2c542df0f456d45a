// The time of one `fanout` task with no runtime at all. Divided by P, it is that workload's floor.
#include "common/measure.hpp"

int main() {
  constexpr std::int64_t rounds = 2000;
  const std::uint64_t want = bench::serial_round();
  const bench::stopwatch clock;
  for (std::int64_t round = 0; round < rounds; ++round) bench::check(bench::serial_round(), want);
  bench::print_result("fanout", bench::ns_per_op(clock.elapsed(), rounds * bench::fanout_width), "ns/op");
}
