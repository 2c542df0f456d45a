// What a server's listeners and connections share.
//
// Invariants: mutex_ guards the lists and the counts. accepting_ counts the accepting goroutines, and activity_ the
// connections. None touches this object after it has counted itself out, so it may be destroyed once both are zero.
#pragma once

#include <atomic>
#include <list>
#include <string>
#include <string_view>

#include <weft/http/server.hpp>
#include <weft/mutex.hpp>
#include <weft/wait_group.hpp>

#include "server_connection.hpp"
#include "server_metrics.hpp"
#include "session_pool.hpp"

namespace weft::http {

// Inside a catch block: the exception's type and message.
[[nodiscard]] std::string describe_exception();

class server_state {
 public:
  server_state(const handler& serve, server_options settings);
  server_state(const server_state&) = delete;
  server_state& operator=(const server_state&) = delete;
  ~server_state();

  // False if a shutdown has begun.
  template <class Conn>
  bool add_listener(net::basic_listener<Conn> listener);
  // One that an accepting goroutine brings is served even if a shutdown has begun.
  void add_connection(net::stream_conn socket, bool is_accepted);
  void remove(std::list<server_connection>::iterator place) noexcept;

  [[nodiscard]] net::address first_address();
  [[nodiscard]] std::size_t connection_count();

  void drain();
  void close();
  [[nodiscard]] result<void> wait(const context& ctx);

  // The text may hold anything: what could break the line is escaped.
  void log(std::string_view text) const noexcept;
  // Inside a catch block.
  void log_exception(std::string_view before) const noexcept;

  const handler respond;
  const server_options options;
  const server_metrics responses{options.name};
  std::atomic<bool> is_draining{false};
  session_pool sessions;

 private:
  template <class Conn>
  void accept_all(const net::basic_listener<Conn>& listener);

  const context stopping_ = with_cancel({});
  weft::mutex mutex_;
  std::list<server_connection> connections_;
  std::size_t admitted_ = 0;
  net::address first_address_;
  bool is_closed_ = false;
  wait_group accepting_;
  wait_group activity_;
};

}  // namespace weft::http
