// An audio loop on a core of its own. Every millisecond it takes a block from a channel, and never waits for one.
#include <chrono>
#include <cstdint>
#include <cstdio>

#include <weft/exclusive.hpp>
#include <weft/weft.hpp>

using namespace std::chrono_literals;

int main() try {
  constexpr int blocks = 100;
  const weft::chan<int> decoded{16};
  weft::future<int> playing = weft::go_exclusive({.name = "audio"}, [=] {
    weft::periodic tick{1ms};
    int played = 0;
    int silences = 0;
    for (; !decoded.closed() || decoded.size() != 0; tick.wait()) ++(decoded.try_recv() ? played : silences);
    std::printf("%d blocks played, %d of silence, %ju deadlines missed\n", played, silences,
                std::uintmax_t{tick.misses()});
    return played;
  });

  for (int block = 0; block < blocks; ++block) decoded.send(block);
  decoded.close();
  return playing.get() == blocks ? 0 : 1;
} catch (const weft::usage_error& error) {
  std::puts(error.what());  // it takes two CPUs and two processors
  return 77;
}
