// What the PostgreSQL and Redis examples share: running clients on one processor beside a ticker.
#pragma once

#include <weft/weft.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace example {

using namespace std::chrono_literals;

inline constexpr int clients = 16;
// Each client makes one request that the server sits on for this long. The text is the same time in seconds.
inline constexpr auto server_delay = 500ms;
inline const std::string server_delay_text = std::to_string(std::chrono::duration<double>{server_delay}.count());

// Does the work of the client with that number. Throws if an answer is wrong.
using client = std::function<void(int number)>;

inline void expect(std::string_view answer, const std::string& wanted) {
  if (answer != wanted) throw std::runtime_error{"got \"" + std::string{answer} + "\", wanted \"" + wanted + '"'};
}

inline void check(const weft::result<void>& outcome) {
  if (!outcome) throw std::system_error{outcome.error()};
}

// A client that kept the processor while it waited would stop the ticker for the whole of server_delay.
inline void run_beside_ticker(std::string_view way, const client& work) {
  const weft::time_point start = weft::now();
  const weft::ticker ticks{10ms};
  weft::future<void> all = weft::async([&] {
    weft::task_group group;
    for (int number = 0; number < clients; ++number) group.go([&, number] { work(number); });
    group.wait();
  });
  std::chrono::nanoseconds longest_gap{0};
  for (weft::time_point last = start; !all.ready(); last = weft::now()) {
    ticks.channel().recv();
    longest_gap = std::max(longest_gap, weft::now() - last);
  }
  all.get();
  std::cout << way << ": " << clients << " clients in " << (weft::now() - start) / 1ms
            << " ms; longest gap of a 10 ms ticker: " << longest_gap / 1ms
            << " ms; threads: " << weft::debug::stats().threads << '\n';
  if (longest_gap >= server_delay) throw std::runtime_error{"the clients held up the ticker"};
}

// Returns the exit status.
inline int run_both_ways(const client& non_blocking, const client& blocking) {
  weft::set_max_procs(1);
  try {
    weft::run([&] {
      run_beside_ticker("non-blocking", non_blocking);
      run_beside_ticker("blocking", blocking);
    });
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "failed: " << error.what() << '\n';
    return 1;
  }
}

}  // namespace example
