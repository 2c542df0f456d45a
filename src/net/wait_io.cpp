// wait_readable and wait_writable: a level-triggered wait on the edge-triggered poller. The descriptor is registered
// only while someone waits, and poll() has the last word.
#include <weft/wait_io.hpp>

#include <weft/detail/waitable.hpp>

#include "net/poll_log.hpp"
#include "net/registration.hpp"

namespace weft {
namespace {

using detail::direction;

// The kernel does not tell when a number is closed. So a wait looks after this long, and then whenever its age has
// doubled: a process that is idle for an hour wakes for it 15 times.
constexpr os::nanos first_look = 100 * os::millisecond;

// Registering has raised an edge if the descriptor was ready by then, so it waits before it asks again. Its answer
// counts only if the number still names the same file afterwards.
result<void> await_level(const context& ctx, poll::descriptor& record, int fd, direction way) noexcept {
  poll::side& side = record.side_for(way);
  if (way == direction::write) poll::descriptors.watch_writes(detail::scope{detail::call::stays}.thread(), record);
  std::uint32_t seen = 0;
  for (os::nanos pause = first_look;;) {
    detail::guarded_case edge{record.lock, side.edge_waiters, [&] { return record.closed || side.edges != seen; },
                              [] {}};
    net::watch_in_own_group(detail::scope{detail::call::stays}.thread(), record);
    net::log_wait(way, fd);
    const os::nanos limit = detail::saturating_add(detail::clock_now(), pause);
    if (!detail::wait_for(edge, detail::wait_reason::io, ctx, limit)) pause = detail::saturating_add(pause, pause);
    net::log_wake(way, fd);
    if (const std::error_code ended = ctx.err()) return std::unexpected{ended};

    seen = net::under_lock(record, [&] { return side.edges; });
    const result<bool> ready = net::is_ready_now(fd, way);
    if (!ready) return std::unexpected{ready.error()};
    if (*ready) return {};
    poll::descriptors.verify(detail::scope{detail::call::stays}.thread(), record);
    if (net::under_lock(record, [&] { return record.closed; })) return std::unexpected{make_error_code(errc::closed)};
  }
}

result<void> wait_until_ready(const context& ctx, int fd, direction way) noexcept {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  // A caller whose descriptor is always ready must still give way to others.
  static_cast<void>(detail::scope{detail::call::may_wait});
  const result<bool> ready = net::is_ready_now(fd, way);
  if (!ready) return std::unexpected{ready.error()};
  if (*ready) return {};

  const auto record = net::register_with(
      [fd](poll::poller& set, detail::thread_state& thread) { return poll::descriptors.add_guest(thread, set, fd); });
  if (!record) return detail::system_failure(record.error());
  const result<void> outcome = await_level(ctx, **record, fd, way);
  if (poll::descriptors.remove_guest(detail::scope{detail::call::stays}.thread(), **record)) return outcome;
  const std::error_code ended = ctx.err();
  return std::unexpected{ended ? ended : make_error_code(errc::closed)};
}

}  // namespace

result<void> wait_readable(const context& ctx, int fd) noexcept { return wait_until_ready(ctx, fd, direction::read); }
result<void> wait_writable(const context& ctx, int fd) noexcept { return wait_until_ready(ctx, fd, direction::write); }

}  // namespace weft
