// A server's connection, from its acceptance to its close. Between requests this object is all that it costs.
//
// Invariants: it has one goroutine at a time, which has no stack while it waits for input, and the last one has the
// server destroy it. mutex_ guards is_idle_ and idle_since_, and the socket's read deadline while it is idle, so that
// a shutdown cannot cut short a request that has just begun. It is taken after the server's lock.
#pragma once

#include <list>

#include <weft/clock.hpp>
#include <weft/mutex.hpp>

#include "server_session.hpp"
#include "transport.hpp"

namespace weft::http {

class server_connection {
 public:
  // One that is not admitted gets 503.
  server_connection(server_state& server, transport stream, bool is_admitted) noexcept
      : server_(server), stream_(std::move(stream)), is_admitted_(is_admitted) {}

  // Does not wait. The connection may be gone when it returns.
  void start(std::list<server_connection>::iterator place);

  // For the server: lets an idle connection end once its grace is over.
  void drain() noexcept;
  // For the server: closes the socket, with a reset if a response may be half sent.
  void cut() noexcept;

  // For the session: a request's first byte has come.
  void begin_request() noexcept;
  // For the session, when the wait for a request has timed out: if one is there all the same, gives it time.
  [[nodiscard]] bool extend_for_late_request() noexcept;

  [[nodiscard]] const transport& stream() const noexcept { return stream_; }
  [[nodiscard]] bool is_admitted() const noexcept { return is_admitted_; }

 private:
  using step = sequel (server_connection::*)();

  // Takes the step, and then arranges what follows it.
  void run(step next) noexcept;
  // A template, so that the callable is small enough to need no allocation.
  template <step Next>
  void run_when_readable();

  [[nodiscard]] sequel open();
  [[nodiscard]] result<void> shake_hands();
  [[nodiscard]] sequel refuse_plain_http();
  [[nodiscard]] sequel serve();
  [[nodiscard]] sequel drop_input();
  void become_idle() noexcept;
  [[nodiscard]] time_point idle_deadline() const noexcept;
  [[nodiscard]] bool keep_lingering();

  server_state& server_;
  transport stream_;
  std::list<server_connection>::iterator place_;
  weft::mutex mutex_;
  time_point idle_since_;
  time_point linger_end_{};  // zero until it lingers
  bool is_idle_ = false;
  bool has_had_request_ = false;
  const bool is_admitted_;
};

}  // namespace weft::http
