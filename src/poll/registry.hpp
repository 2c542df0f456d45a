// Which record stands for each descriptor number, kept in step with the pollers. A record is in one of them.
//
// A program may close a number without telling weft. epoll knows a registration by number and open file together, so
// asking it shows whether a listed number still names the same file; the record of one that does not is closed.
// Lock order: a number's bucket, then its record. Every call is made inside a scope.
#pragma once

#include <array>
#include <expected>

#include "poll/descriptor.hpp"
#include "poll/poller.hpp"

namespace weft::poll {

class registry {
 public:
  // These two return a record with a new reference, or an errno. A number has one owner at most: EEXIST.
  // A number that is new joins `set`. Either way an edge follows if it is readable.
  [[nodiscard]] std::expected<descriptor*, int> add_owner(detail::thread_state& thread, poller& set, int number,
                                                          detail::descriptor_kind kind) noexcept;
  [[nodiscard]] std::expected<descriptor*, int> add_guest(detail::thread_state& thread, poller& set,
                                                          int number) noexcept;

  // False if the number is no longer the owner's to close.
  [[nodiscard]] bool remove_owner(detail::thread_state& thread, descriptor& record) noexcept;
  // It also drops the guest's reference. False if the number has been closed, or names another file.
  [[nodiscard]] bool remove_guest(detail::thread_state& thread, descriptor& record) noexcept;

  // Asks for the edges of writing too, and for one at once if there is room. Until then they are left out, since a
  // datagram or Unix socket raises one for each message, which would wake a thread for nobody.
  void watch_writes(detail::thread_state& thread, descriptor& record) noexcept;

  // Closes the record if its number has been closed or names another file.
  void verify(detail::thread_state& thread, descriptor& record) noexcept;

  // No edge is lost, since joining a set reports what is ready. A record stays where it is if the kernel refuses.
  void move(detail::thread_state& thread, descriptor& record, poller& to) noexcept;
  void move_all(detail::thread_state& thread, const poller& from, poller& to) noexcept;

 private:
  class bucket_guard;

  struct chain {
    os::lock lock;
    descriptor* first = nullptr;
  };

  [[nodiscard]] static std::expected<descriptor*, int> find_or_add(bucket_guard& bucket, poller& set,
                                                                   int number) noexcept;
  [[nodiscard]] static bool evict_if_stale(bucket_guard& bucket, descriptor& record) noexcept;
  static void move(bucket_guard& bucket, descriptor& record, poller& to) noexcept;
  // False if the record was stale.
  static bool remove(bucket_guard& bucket, descriptor& record) noexcept;

  [[nodiscard]] chain& chain_of(int number) noexcept { return chains_[static_cast<unsigned>(number) % chains_.size()]; }

  // Numbers are dense, so the chains are even.
  std::array<chain, 16384> chains_{};
};

extern constinit registry descriptors;

}  // namespace weft::poll
