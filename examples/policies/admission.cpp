// A price look-up whose database hangs. Past the limit on the backlog, callers get a cached price at once.
#include <cstdio>

#include <weft/admission.hpp>
#include <weft/weft.hpp>

int main() {
  constexpr int limit = 20;
  constexpr int callers = 100;
  constexpr int fresh_price = 102;
  constexpr int cached_price = 100;

  const weft::admission gate{{.name = "prices", .urgent = {.limit = limit}}};
  const weft::context outage = weft::with_cancel(weft::context::background());
  const auto price = [&] {
    const auto from_database = [&] {
      static_cast<void>(outage.wait());
      return fresh_price;
    };
    return gate.run(weft::priority::urgent, from_database, [] { return cached_price; });
  };

  const weft::chan<int> answers{callers};
  weft::wait_group asking;
  for (int caller = 0; caller < callers; ++caller) asking.go([&] { answers.send(price()); });
  int cached = 0;
  while (cached < callers - limit && answers.recv() == cached_price) ++cached;
  std::printf("during the outage %d callers got the cached price, and %d waited\n", cached, callers - cached);

  outage.cancel();
  asking.wait();
  return cached == callers - limit && price() == fresh_price ? 0 : 1;
}
