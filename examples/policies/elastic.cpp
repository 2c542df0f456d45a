// A pool of connections grows while a crowd of clients uses it, and shrinks when they have gone.
#include <chrono>
#include <cstdio>

#include <weft/elastic.hpp>
#include <weft/pool.hpp>
#include <weft/weft.hpp>

using namespace std::chrono_literals;

struct connection {
  static void query() { weft::sleep_for(5ms); }
};

int main() {
  weft::pool<connection> database{{.name = "orders", .mixed = {.size = 2}}, [] { return connection{}; }};
  // The period is 200 ms by default.
  const weft::elastic sizer{database, weft::tier::mixed, {.minimum = 2, .maximum = 16, .period = 20ms}};
  const auto reaches = [&](std::size_t size) {
    const weft::context patience = weft::with_timeout(weft::context::background(), 1min);
    while (database.stats().size != size && weft::sleep_for(patience, 5ms)) {
    }
    std::printf("%zu connections, at a load index of %.2f\n", database.stats().size, sizer.stats().index);
    return !patience.err();
  };

  const weft::context rush = weft::with_cancel(weft::context::background());
  weft::wait_group clients;
  for (int started = 0; started < 32; ++started) {
    clients.go([&] {
      while (const weft::result<weft::lease<connection>> leased = database.acquire(rush)) (*leased)->query();
    });
  }
  const bool grew = reaches(16);
  rush.cancel();
  clients.wait();
  return grew && reaches(2) ? 0 : 1;
}
