// Which record stands for each descriptor number, kept in step with the epoll set.
//
// A program may close a number without telling weft. epoll knows a registration by number and open file together, so
// asking it shows whether a listed number still names the same file; the record of one that does not is closed.
// Lock order: a number's bucket, then its record. Every call is made inside a scope.
#pragma once

#include <atomic>
#include <cstddef>
#include <expected>

#include "poll/descriptor.hpp"

namespace weft::poll {

class registry {
 public:
  void use(int epoll) noexcept { epoll_ = epoll; }

  // Relaxed: a hint, or ordered by the caller's fence.
  [[nodiscard]] bool empty() const noexcept { return size_.load(std::memory_order_relaxed) == 0; }

  // These two return a record with a new reference, or an errno. A number has one owner at most: EEXIST.
  [[nodiscard]] std::expected<descriptor*, int> add_owner(detail::thread_state& thread, int number,
                                                          detail::descriptor_kind kind) noexcept;
  [[nodiscard]] std::expected<descriptor*, int> add_guest(detail::thread_state& thread, int number) noexcept;

  // False if the number is no longer the owner's to close.
  [[nodiscard]] bool remove_owner(detail::thread_state& thread, descriptor& record) noexcept;
  // It also drops the guest's reference.
  void remove_guest(detail::thread_state& thread, descriptor& record) noexcept;

  // Closes the record if its number has been closed or names another file.
  void verify(detail::thread_state& thread, descriptor& record) noexcept;

 private:
  class bucket_guard;

  [[nodiscard]] std::expected<descriptor*, int> find_or_add(bucket_guard& bucket, int number) noexcept;
  [[nodiscard]] bool evict_if_stale(bucket_guard& bucket, descriptor& record) noexcept;
  void remove(bucket_guard& bucket, descriptor& record) noexcept;
  [[nodiscard]] int control(int operation, const descriptor& record) const noexcept;

  int epoll_ = -1;
  std::atomic<std::size_t> size_{0};
};

}  // namespace weft::poll
