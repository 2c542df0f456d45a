// Tiered pools: reads go on while stuck writes hold every connection that they can get, and a pool of threads bounds
// a blocking call.
#include <unistd.h>

#include <chrono>
#include <iostream>

#include <weft/blocking_pool.hpp>
#include <weft/pool.hpp>
#include <weft/weft.hpp>

using namespace std::chrono_literals;

namespace {

// Stands for a connection to a database whose writes wait for a locked table.
struct connection {
  [[nodiscard]] int read() const { return row; }
  void write() const { table_unlocked.recv(); }

  weft::chan<bool> table_unlocked;
  int row = 42;
};

bool reads_pass_stuck_writes() {
  const weft::chan<bool> table_unlocked;
  weft::pool<connection> database{
      {.name = "database", .read = {.size = 4}, .write = {.size = 2, .timeout = 1min}, .mixed = {.size = 2}},
      [=] { return connection{table_unlocked}; }};

  weft::task_group writes;
  for (int i = 0; i < 20; ++i) writes.go([&] { database.acquire(weft::tier::write).value()->write(); });
  // Two have the write tier's own connections, and its credit lets two more borrow.
  while (database.stats(weft::tier::write).waiting < 16) weft::sleep_for(1ms);

  const weft::result<weft::lease<connection>> reader = database.acquire(weft::tier::read);
  const weft::tier_stats stuck = database.stats(weft::tier::write);
  std::cout << stuck.in_use << " writes hold connections (" << stuck.borrowed << " borrowed) and " << stuck.waiting
            << " wait; a read " << (reader ? "got through" : "failed") << '\n';
  table_unlocked.close();
  writes.wait();
  return reader && (*reader)->read() == 42;
}

bool a_blocking_call_runs_on_a_pooled_thread() {
  weft::blocking_pool disk{{.name = "disk", .read = {.size = 8}, .write = {.size = 2}}};
  const weft::result<int> status = disk.run(weft::tier::read, [] { return access(".", R_OK); });
  std::cout << "threads started for one call: " << disk.stats(weft::tier::read).open << '\n';
  return status == 0;
}

}  // namespace

int main() {
  return weft::run([] { return reads_pass_stuck_writes() && a_blocking_call_runs_on_a_pooled_thread() ? 0 : 1; });
}
