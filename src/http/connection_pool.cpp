// Lending, opening, keeping and retiring a client's connections.
#include "connection_pool.hpp"

#include <mutex>

namespace weft::http {
namespace {

// An idle connection has nothing to say: whatever there is to read is its end, or would pass for the next response.
bool looks_sound(const transport& wire) noexcept { return !wire.has_pending_input() && !wire.socket().is_readable(); }

}  // namespace

result<connection_pool::lease> connection_pool::acquire(const context& ctx, const url& where) {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  const time_point deadline = options_.connect_timeout.after(now());
  result<lease> place = take_place(ctx, where, deadline);
  if (!place || (place->connection_ && looks_sound(place->connection_->wire))) return place;
  if (const result<void> opened = place->connect(ctx, where, deadline); !opened) return std::unexpected{opened.error()};
  return place;
}

result<connection_pool::lease> connection_pool::take_place(const context& ctx, const url& where, time_point deadline) {
  const std::tuple<std::uint16_t, bool, const std::string&> key{where.port(), where.is_secure(), where.host()};
  std::unique_lock guard{lock_};
  auto owner = hosts_.find(key);
  if (owner == hosts_.end()) owner = hosts_.try_emplace(key).first;
  host& state = owner->second;

  // The newest, so that those which a burst left behind grow old and close.
  if (!state.idle.empty()) {
    std::unique_ptr<client_connection> newest = std::move(state.idle.back()->connection);
    idle_.erase(state.idle.back());
    state.idle.pop_back();
    return result<lease>{std::in_place, *this, owner, std::move(newest)};
  }
  if (state.places < options_.max_connections_per_host) {
    ++state.places;
    return result<lease>{std::in_place, *this, owner, nullptr};
  }

  const context limited = with_deadline(ctx, deadline);
  waiter self;
  const auto position = state.waiters.insert(state.waiters.end(), &self);
  guard.unlock();
  const result<void> waited = self.served.acquire(limited);
  guard.lock();
  if (waited || self.served.try_acquire())
    return result<lease>{std::in_place, *this, owner, std::move(self.connection)};
  state.waiters.erase(position);
  return std::unexpected{waited.error()};
}

void connection_pool::release(host_map::iterator owner, std::unique_ptr<client_connection> connection) {
  idle_list retired;  // closed after the unlock
  const std::lock_guard guard{lock_};
  host& state = owner->second;
  if (!state.waiters.empty()) {
    waiter& next = *state.waiters.front();
    state.waiters.pop_front();
    next.connection = std::move(connection);
    next.served.release();
    return;
  }
  if (!connection) return give_up_place(owner);

  state.idle.push_back(idle_.insert(idle_.end(), {std::move(connection), owner, now()}));
  if (state.idle.size() > options_.max_idle_per_host) retire_oldest(owner, retired);
  if (idle_.size() > options_.max_idle) retire_oldest(idle_.front().owner, retired);
  plan_sweep();
}

void connection_pool::give_up_place(host_map::iterator owner) noexcept {
  if (--owner->second.places == 0) hosts_.erase(owner);
}

void connection_pool::retire_oldest(host_map::iterator owner, idle_list& retired) noexcept {
  retired.splice(retired.end(), idle_, owner->second.idle.front());
  owner->second.idle.pop_front();
  give_up_place(owner);
}

void connection_pool::plan_sweep() {
  if (sweep_planned_ || idle_.empty()) return;
  sweeper_ = after_func(options_.idle_timeout.after(idle_.front().since) - now(), [watched = weak_from_this()] {
    const std::shared_ptr<connection_pool> pool = watched.lock();
    if (!pool) return;
    pool->close_idle(now() - pool->options_.idle_timeout.length());
    const std::lock_guard guard{pool->lock_};
    pool->sweep_planned_ = false;
    pool->plan_sweep();
  });
  sweep_planned_ = true;
}

void connection_pool::close_idle(time_point limit) {
  idle_list retired;  // closed after the unlock
  const std::lock_guard guard{lock_};
  while (!idle_.empty() && idle_.front().since <= limit) retire_oldest(idle_.front().owner, retired);
}

connection_pool::lease::~lease() {
  connection_.reset();  // first, so that the host never has more than its limit
  if (pool_ != nullptr) pool_->release(owner_, nullptr);
}

result<void> connection_pool::lease::connect(const context& ctx, const url& where, time_point deadline) {
  connection_.reset();
  is_reused_ = false;
  const context limited = with_deadline(ctx, deadline);
  const auto keep = [this](auto dialled) -> result<void> {
    if (!dialled) return std::unexpected{dialled.error()};
    transport stream{std::move(*dialled)};
    bound_unsent_bytes(stream.socket());
    connection_ = std::make_unique<client_connection>(std::move(stream));
    return {};
  };
  if (where.is_secure()) return keep(tls::dial(limited, where.host_and_port(), pool_->options_.tls));
  return keep(net::dial(limited, where.host_and_port()));
}

}  // namespace weft::http
