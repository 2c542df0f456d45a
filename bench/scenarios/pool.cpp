// Usage: scenario-pool CONNINFO (pool.sh starts a server and runs this)
// Reads beside a burst of slow writes, on PostgreSQL: one shared pool of 12 connections, then three tiers of 4.
#include <libpq-fe.h>

#include <memory>
#include <stdexcept>
#include <vector>

#include <weft/pool.hpp>

#include "common/command_line.hpp"
#include "open_loop.hpp"
#include "report.hpp"

namespace {

using namespace std::chrono_literals;
using weft::tier;
using connection = std::unique_ptr<PGconn, decltype([](PGconn* held) { PQfinish(held); })>;
using database = weft::pool<connection>;

connection connect(const char* conninfo) {
  connection opened{weft::blocking([=] { return PQconnectdb(conninfo); })};
  if (PQstatus(opened.get()) != CONNECTION_OK) throw std::runtime_error{PQerrorMessage(opened.get())};
  return opened;
}

bool execute(PGconn* server, const char* sql) {
  PGresult* const reply = weft::blocking([=] { return PQexec(server, sql); });
  const ExecStatusType status = PQresultStatus(reply);
  PQclear(reply);
  return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
}

bool execute(database& connections, tier which, const char* sql) {
  weft::result<weft::lease<connection>> lease = connections.acquire(which);
  if (!lease) return false;
  if (execute((*lease)->get(), sql)) return true;
  lease->discard();
  return false;
}

// Opens every connection, so that neither run pays for that.
void warm_up(database& connections) {
  std::vector<weft::lease<connection>> held;
  for (const tier which : {tier::read, tier::write, tier::mixed}) {
    for (std::size_t i = connections.stats(which).size; i > 0; --i) held.push_back(connections.acquire(which).value());
  }
}

struct outcome {
  scenario::results reads;
  scenario::results writes;
};

// 500 reads a second throughout. For one second, 150 writes a second of 100 ms each, which would need 15 connections.
outcome measure(const char* conninfo, weft::pool_options options, tier for_reads, tier for_writes) {
  options.on_alarm = [](const weft::pool_alarm&) {};
  database connections{std::move(options), [=] { return connect(conninfo); }};
  warm_up(connections);
  scenario::open_loop reads{{{500, 4s}},
                            [&] { return execute(connections, for_reads, "select note from orders where id = 500"); }};
  scenario::open_loop writes{
      {{0, 500ms}, {150, 1s}},
      [&] { return execute(connections, for_writes, "insert into orders (note) select 'slow' from pg_sleep(0.1)"); },
      2};
  return {reads.finish(), writes.finish()};
}

void compare(const char* conninfo) {
  const connection setup = connect(conninfo);
  if (!execute(setup.get(),
               "create table orders (id serial primary key, note text);"
               "insert into orders (note) select 'old' from generate_series(1, 1000)")) {
    throw std::runtime_error{PQerrorMessage(setup.get())};
  }
  const outcome off =
      measure(conninfo, {.read = {.size = 0}, .write = {.size = 0}, .mixed = {.size = 12}}, tier::mixed, tier::mixed);
  const outcome on = measure(conninfo, {}, tier::read, tier::write);

  const auto failures = [](const outcome& run) {
    return static_cast<double>(run.reads.failures() + run.writes.failures());
  };
  const double shared = off.reads.latency_ms(0.99);
  const double tiered = on.reads.latency_ms(0.99);
  scenario::report({"read p99 beside slow writes", "ms", shared, tiered, "at most a fifth", tiered <= shared / 5});
  scenario::report({"write p99", "ms", off.writes.latency_ms(0.99), on.writes.latency_ms(0.99)});
  scenario::report({"failed", "requests", failures(off), failures(on), "0", failures(off) + failures(on) == 0});
}

}  // namespace

int main(int argc, char** argv) {
  return bench::exit_status("scenario-pool", "CONNINFO", [=] {
    if (argc != 2) throw std::invalid_argument{"wrong number of arguments"};
    compare(argv[1]);
  });
}
