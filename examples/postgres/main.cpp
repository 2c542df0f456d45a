// Usage: postgres-client CONNINFO
// libpq from goroutines, both ways. Its blocking calls need no change, and cost a thread for as long as they wait.
// Its non-blocking calls wait on the poller, and cost none.
#include <libpq-fe.h>
#include <weft/weft.hpp>

#include <concepts>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

#include "common/both_ways.hpp"

namespace {

using example::check;
using reply = std::unique_ptr<PGresult, decltype([](PGresult* held) { PQclear(held); })>;

class session {
 protected:
  explicit session(PGconn* opened) : connection_(opened, PQfinish) { require(PQstatus(opened) != CONNECTION_BAD); }

  [[nodiscard]] PGconn* get() const { return connection_.get(); }

  void require(bool succeeded) const {
    if (!succeeded) throw std::runtime_error{PQerrorMessage(get())};
  }

  [[nodiscard]] std::string only_value(const reply& rows) const {
    require(PQresultStatus(rows.get()) == PGRES_TUPLES_OK && PQntuples(rows.get()) == 1);
    return PQgetvalue(rows.get(), 0, 0);
  }

 private:
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
};

class blocking_session : public session {
 public:
  explicit blocking_session(const char* conninfo) : session(PQconnectdb(conninfo)) {}

  std::string query(const char* sql, const std::string& parameter) {
    const char* const value = parameter.c_str();
    return only_value(reply{PQexecParams(get(), sql, 1, nullptr, &value, nullptr, nullptr, 0)});
  }
};

class polled_session : public session {
 public:
  // libpq may replace its socket while it connects, so each wait asks for it anew.
  explicit polled_session(const char* conninfo) : session(PQconnectStart(conninfo)) {
    for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK; step = PQconnectPoll(get())) {
      require(step != PGRES_POLLING_FAILED);
      check(step == PGRES_POLLING_READING ? weft::wait_readable(PQsocket(get()))
                                          : weft::wait_writable(PQsocket(get())));
    }
    require(PQsetnonblocking(get(), 1) == 0);
  }

  std::string query(const char* sql, const std::string& parameter) {
    const char* const value = parameter.c_str();
    require(PQsendQueryParams(get(), sql, 1, nullptr, &value, nullptr, nullptr, 0) == 1);
    // With one query in flight the server reads all of it before it answers, so there is nothing to read meanwhile.
    for (int unsent = PQflush(get()); unsent != 0; unsent = PQflush(get())) {
      require(unsent == 1);
      check(weft::wait_writable(PQsocket(get())));
    }
    const reply rows = next_reply();
    while (next_reply()) {
    }
    return only_value(rows);
  }

 private:
  reply next_reply() {
    while (PQisBusy(get()) == 1) {
      check(weft::wait_readable(PQsocket(get())));
      require(PQconsumeInput(get()) == 1);
    }
    return reply{PQgetResult(get())};
  }
};

template <std::derived_from<session> Session>
void work(const char* conninfo, int number) {
  Session database{conninfo};
  example::expect(database.query("select 'awake' from pg_sleep($1::float)", example::server_delay_text), "awake");
  const int last = 1000 + number;
  example::expect(database.query("select sum(n) from generate_series(1, $1::int) n", std::to_string(last)),
                  std::to_string(last * (last + 1) / 2));
  const std::string large(1 << 20, static_cast<char>('a' + number));
  example::expect(database.query("select $1::text", large), large);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: postgres-client CONNINFO\n";
    return 2;
  }
  return example::run_both_ways([=](int number) { work<polled_session>(argv[1], number); },
                                [=](int number) { work<blocking_session>(argv[1], number); });
}
