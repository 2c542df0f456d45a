// The pool's settings, and what a failure of Redis leads to.
#include "cache_store.hpp"

#include <utility>

namespace gateway {
namespace {

using namespace std::chrono_literals;

constexpr int failures_before_rest = 3;
constexpr auto rest = 1s;

weft::pool_options pool_options_for(const cache_config& settings) {
  return {.name = "cache",
          .read = {.size = settings.readers},
          // Each store that waits holds a whole response.
          .write = {.size = settings.writers, .queue_limit = 64},
          .mixed = {.size = settings.writers},
          .open_timeout = 2s};
}

}  // namespace

cache_store::cache_store(const cache_config& settings)
    : timeout_(settings.timeout),
      connections_(
          pool_options_for(settings),
          [address = settings.redis, password = settings.password](const weft::context& ctx) {
            return redis_connection::open(ctx, address, password);
          },
          [](const redis_connection& connection) { return connection.is_usable(); }) {}

std::string cache_store::get(std::string_view key) {
  return is_resting() ? "" : command(weft::tier::read, {"GET", key});
}

// It is tried during a rest too, since other gateways would go on serving what it fails to remove.
void cache_store::erase(std::string_view key) { command(weft::tier::mixed, {"DEL", key}); }

void cache_store::put(std::string key, std::string value, std::chrono::seconds lifetime) {
  if (is_resting()) return;
  stores_.go([this, key = std::move(key), value = std::move(value), lifetime] {
    command(weft::tier::write, {"SET", key, value, "EX", std::to_string(lifetime.count())});
  });
}

std::string cache_store::command(weft::tier which, std::initializer_list<std::string_view> words) {
  // Not the request's context: a client that leaves would cost a connection, and count against Redis.
  const weft::context ctx = weft::with_timeout({}, timeout_.length());
  weft::result<weft::lease<redis_connection>> lease = connections_.acquire(ctx, which);
  weft::result<std::string> reply = lease ? (*lease)->command(ctx, words) : std::unexpected{lease.error()};
  if (reply) {
    if (failures_in_a_row_ != 0) failures_in_a_row_ = 0;
    return std::move(*reply);
  }
  if (lease) lease->discard();
  failures_.add();
  log_("Redis: ", *words.begin(), " failed: ", reply.error().message());
  if (reply.error() != weft::pool_errc::queue_full && ++failures_in_a_row_ >= failures_before_rest) {
    rests_until_ = weft::now() + rest;
  }
  return "";
}

}  // namespace gateway
