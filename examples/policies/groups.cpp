// Risk checks have a processor of their own, and are answered while the main group is flooded.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <string>

#include <weft/proc_group.hpp>
#include <weft/weft.hpp>

int main() {
  weft::set_max_procs(std::max(weft::max_procs(), 2));
  const weft::proc_group risk{{.name = "risk", .procs = 1}};

  std::atomic<bool> stop{false};
  weft::wait_group flood;
  for (int started = 0; started < 100; ++started) {
    flood.go([&] {
      while (!stop) weft::yield();
    });
  }

  // Children inherit the group, and channels work between groups.
  const weft::chan<std::string> verdicts;
  risk.go([=] { weft::go([=] { verdicts.send(std::string{weft::goroutine_group()}); }); });
  const std::string checked_in = verdicts.recv().value();
  std::printf("checked in the group \"%s\", beside %zu queued goroutines\n", checked_in.c_str(),
              weft::proc_group::main().load().queued);

  stop = true;
  flood.wait();
  return checked_in == "risk" ? 0 : 1;
}
