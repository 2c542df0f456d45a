// A program to be looked at from outside, through the environment or probes. Its one argument says what it does.
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string_view>

#include <weft/metrics.hpp>

#include "support/common.hpp"

namespace {

using namespace weft_test;

void nap() { std::this_thread::sleep_for(20ms); }

// Steals, hand-offs and preemptions, beside a goroutine that is locked to its thread and one that is parked.
void be_eventful() {
  const weft::chan<int> never;
  weft::go([never] { never.recv(); });
  weft::go([] {
    weft::lock_os_thread();
    weft::select();
  });
  in_parallel(4, [](int) { weft::blocking(nap); });
  std::atomic<int> begun = 0;
  in_parallel(6, [&](int) {
    for (++begun; begun != 6;) spin_for(1ms);
  });
  in_parallel(scaled(2000, 500, 100), [](int) { spin_for(50us); });
  weft::sleep_for(100ms);
}

// Named goroutines that each wait in one way.
void wait_in_every_way() {
  const weft::net::tcp_listener listener = weft::net::listen("127.0.0.1:0").value();
  const weft::net::tcp_conn near = weft::net::dial("127.0.0.1:" + std::to_string(listener.port())).value();
  const weft::net::tcp_conn far = listener.accept().value();
  const weft::chan<int> ticks;
  weft::wait_group all;
  const auto repeat = [&all](std::string_view name, auto step) {
    all.go({.name = name}, [step] {
      for (int round = 0; round != 10; ++round) step();
    });
  };
  repeat("reader", [&] {
    std::array<char, 1> byte{};
    near.read(byte).value();
  });
  repeat("receiver", [&] { ticks.recv(); });
  repeat("blocker", [] { weft::blocking(nap); });
  repeat("sleeper", [&] {
    weft::sleep_for(20ms);
    far.write("x").value();
    ticks.send(1);
  });
  all.wait();
  in_parallel(200, [](int) { spin_for(100us); });
}

void hand_off_often() {
  in_parallel(200, [](int) { weft::blocking([] {}); });
  weft::sleep_for(300ms);
}

int count_trace_threads() {
  int traces = 0;
  for (const auto& task : std::filesystem::directory_iterator{"/proc/self/task"}) {
    traces += first_line(task.path() / "comm") == "weft-schedtrace" ? 1 : 0;
  }
  return traces;
}

}  // namespace

int main(int count, char** arguments) {
  const std::string_view act = count == 2 ? arguments[1] : "";
  if (act == "metrics") return std::fputs(weft::metrics::prometheus_text().c_str(), stdout) < 0 ? 1 : 0;
  return weft::run([act] {
    if (act == "eventful") be_eventful();
    if (act == "waits") wait_in_every_way();
    if (act == "handoffs") hand_off_often();
    if (act == "deadlock") weft::select();
    if (act != "threads") return 0;
    weft::sleep_for(20ms);
    return count_trace_threads();
  });
}
