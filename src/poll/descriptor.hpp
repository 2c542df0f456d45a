// The record of a registered descriptor, and the pool that records come from.
//
// Invariants: `lock` guards the record, but for the fields marked as the registry's. Records are never unmapped, and
// each reuse has a new generation, so an event that the kernel handed out late finds nothing to wake. Whoever is
// queued on a record, or pins it, holds a reference. Nobody pins a closed one.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include <weft/detail/pollable.hpp>
#include <weft/detail/waiter.hpp>

namespace weft::poll {

class poller;

// Reading, or writing.
struct side {
  detail::nanos deadline = detail::never;
  std::uint32_t edges = 0;
  std::uint32_t edges_at_rest = 0;  // when go_when_readable last began to wait
  bool ready = true;                // false if a call would fail with EAGAIN unless an edge is on its way
  bool taken = false;               // someone has the turn
  detail::wait_queue edge_waiters;
  detail::wait_queue turn_waiters;  // each is handed the turn, or woken without it to look again

  [[nodiscard]] bool is_past_deadline() const noexcept {
    return deadline != detail::never && detail::has_passed(deadline);
  }

  void wake_all(detail::wake_list& woken) noexcept {
    woken.add_all(edge_waiters);
    woken.add_all(turn_waiters);
  }
};

// What starts afresh with each use of a record.
struct descriptor_state {
  int number = -1;
  std::uint32_t references = 1;
  std::uint32_t pins = 0;
  bool closed = false;
  bool releasing = false;             // its owner has closed it, and the kernel is yet to
  bool reads_may_stop_early = false;  // for good, once the peer has hung up or sent urgent data
  bool hung_up = false;
  detail::descriptor_kind kind = detail::descriptor_kind::other;
  std::array<side, 2> sides;

  // The registry's.
  std::uint32_t guests = 0;  // callers of wait_readable and wait_writable
  bool owned = false;        // by a pollable
  bool listed = false;
  bool watches_writes = false;  // written under the record's lock too
};

struct descriptor_identity {
  detail::biased_lock lock;
  std::uint32_t generation = 0;
  std::uint32_t index = 0;
  std::atomic<poller*> watched_by{nullptr};  // the registry's; to others it is a hint
};

struct alignas(64) descriptor : descriptor_identity, descriptor_state {
  [[nodiscard]] side& side_for(detail::direction way) noexcept { return sides[std::to_underlying(way)]; }

  // What epoll hands back with each event.
  [[nodiscard]] std::uint64_t key() const noexcept { return std::uint64_t{generation} << 32U | index; }

  void mark_closed(detail::wake_list& woken) noexcept {
    closed = true;
    for (side& each : sides) each.wake_all(woken);
  }

  descriptor* next = nullptr;  // in the pool, or in the registry
};

// These are called inside a scope, with no record's lock held.
// The caller has the one reference.
[[nodiscard]] descriptor& new_descriptor(detail::thread_state& thread, int number) noexcept;
// For the caller that has brought the references to zero.
void recycle(detail::thread_state& thread, descriptor& unused) noexcept;
void drop_reference(detail::thread_state& thread, descriptor& held) noexcept;

// Records an epoll event, and takes the waiters that it concerns.
void deliver(detail::thread_state& thread, std::uint64_t key, std::uint32_t events, detail::wake_list& woken) noexcept;

[[nodiscard]] bool any_descriptor_has_waiters(detail::thread_state& thread) noexcept;

}  // namespace weft::poll
