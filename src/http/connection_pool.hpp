// A client's connections: how many each host has, which are idle, and who waits for one.
//
// A lease is a place within its host's limit, with or without a connection. An idle connection keeps its place, and
// a host has idle connections only while nobody waits for it. One timer closes those that have been idle too long.
// lock_ guards everything but options_; connections are opened and closed outside it.
#pragma once

#include <cstddef>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include <weft/http/client.hpp>
#include <weft/mutex.hpp>
#include <weft/semaphore.hpp>
#include <weft/timer.hpp>

#include "message_reader.hpp"
#include "transport.hpp"

namespace weft::http {

struct client_connection {
  transport wire;
  message_reader reader{message_kind::response};
};

class connection_pool : public std::enable_shared_from_this<connection_pool> {
 public:
  class lease;

  explicit connection_pool(client_options options) noexcept : options_(std::move(options)) {}
  connection_pool(const connection_pool&) = delete;
  connection_pool& operator=(const connection_pool&) = delete;
  ~connection_pool() { sweeper_.stop(); }

  // Waits for a connection to `where`: an idle one that still looks sound, or else a new one.
  [[nodiscard]] result<lease> acquire(const context& ctx, const url& where);
  // Closes those that became idle at `limit` or before.
  void close_idle(time_point limit);

  [[nodiscard]] const client_options& options() const noexcept { return options_; }

 private:
  struct idle_connection;
  using idle_list = std::list<idle_connection>;

  struct waiter {
    semaphore served{0};
    std::unique_ptr<client_connection> connection;  // may stay null: the place alone was passed on
  };

  struct host {
    std::size_t places = 0;
    std::deque<idle_list::iterator> idle;  // oldest first
    std::list<waiter*> waiters;
  };
  // By port, TLS and name. An entry lives while it has places.
  using host_map = std::map<std::tuple<std::uint16_t, bool, std::string>, host, std::less<>>;

  struct idle_connection {
    std::unique_ptr<client_connection> connection;
    host_map::iterator owner;
    time_point since;
  };

  [[nodiscard]] result<lease> take_place(const context& ctx, const url& where, time_point deadline);
  void release(host_map::iterator owner, std::unique_ptr<client_connection> connection);
  // These run under lock_.
  void give_up_place(host_map::iterator owner) noexcept;
  void retire_oldest(host_map::iterator owner, idle_list& retired) noexcept;
  void plan_sweep();

  const client_options options_;
  mutex lock_;
  host_map hosts_;
  idle_list idle_;  // oldest first
  func_timer sweeper_;
  bool sweep_planned_ = false;
};

// The pool must outlive it. Destroying it closes the connection, unless recycle() has passed that on.
class connection_pool::lease {
 public:
  lease(connection_pool& pool, host_map::iterator owner, std::unique_ptr<client_connection> connection) noexcept
      : pool_(&pool), owner_(owner), connection_(std::move(connection)) {}
  lease(lease&& other) noexcept
      : pool_(std::exchange(other.pool_, nullptr)),
        owner_(other.owner_),
        connection_(std::move(other.connection_)),
        is_reused_(other.is_reused_) {}
  lease& operator=(lease&&) = delete;
  ~lease();

  client_connection* operator->() const noexcept { return connection_.get(); }
  // Whether the connection has served an earlier request.
  [[nodiscard]] bool is_reused() const noexcept { return is_reused_; }

  // Waits for a new connection in place of the one there is.
  [[nodiscard]] result<void> connect(const context& ctx, const url& where, time_point deadline);
  // Ends the lease. The connection must be between two messages.
  void recycle() { std::exchange(pool_, nullptr)->release(owner_, std::move(connection_)); }

 private:
  friend class connection_pool;

  connection_pool* pool_;
  host_map::iterator owner_;
  std::unique_ptr<client_connection> connection_;
  bool is_reused_ = true;
};

}  // namespace weft::http
