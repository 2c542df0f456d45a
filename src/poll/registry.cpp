// The registry: a hash table of numbers with a lock for each bucket, under which epoll_ctl is called.
#include "poll/registry.hpp"

#include <sys/epoll.h>

#include "os/futex.hpp"
#include "os/log.hpp"

namespace weft::poll {
namespace {

struct chain {
  os::lock lock;
  descriptor* first = nullptr;
};

// Numbers are dense, so the chains are even.
constinit std::array<chain, 16384> chains{};

}  // namespace

// Holds a number's bucket to the end of a block, and then readies the waiters of a record that was evicted.
class registry::bucket_guard {
 public:
  bucket_guard(detail::thread_state& caller, int number) noexcept
      : thread(caller), chain_(chains[static_cast<unsigned>(number) % chains.size()]) {
    chain_.lock.acquire();
  }
  bucket_guard(const bucket_guard&) = delete;
  bucket_guard& operator=(const bucket_guard&) = delete;
  ~bucket_guard() {
    chain_.lock.release();
    woken.wake(thread);
  }

  // The link that points at the number's record, or the null one at the end.
  [[nodiscard]] descriptor*& link_to(int number) const noexcept {
    descriptor** link = &chain_.first;
    while (*link != nullptr && (*link)->number != number) link = &(*link)->next;
    return *link;
  }

  detail::thread_state& thread;
  detail::wake_list woken;

 private:
  chain& chain_;
};

// Returns 0 or an errno.
int registry::control(int operation, const descriptor& record) const noexcept {
  const os::errno_keeper keeper;
  epoll_event interest{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI | EPOLLET, .data = {.u64 = record.key()}};
  return epoll_ctl(epoll_, operation, record.number, &interest) == 0 ? 0 : errno;
}

void registry::remove(bucket_guard& bucket, descriptor& record) noexcept {
  // It fails only if the number has been closed already.
  static_cast<void>(control(EPOLL_CTL_DEL, record));
  bucket.link_to(record.number) = record.next;
  record.listed = false;
  size_.fetch_sub(1, std::memory_order_relaxed);
}

bool registry::evict_if_stale(bucket_guard& bucket, descriptor& record) noexcept {
  if (control(EPOLL_CTL_MOD, record) == 0) return false;
  remove(bucket, record);
  const detail::holding guard{bucket.thread, record.lock};
  record.mark_closed(bucket.woken);
  return true;
}

std::expected<descriptor*, int> registry::find_or_add(bucket_guard& bucket, int number) noexcept {
  if (descriptor* const known = bucket.link_to(number); known != nullptr && !evict_if_stale(bucket, *known)) {
    const detail::holding guard{bucket.thread, known->lock};
    ++known->references;
    return known;
  }
  descriptor& record = new_descriptor(bucket.thread, number);
  int error = control(EPOLL_CTL_ADD, record);
  // A registration outlives its number while a duplicate is open, and the file may come back under that number.
  if (error == EEXIST) error = control(EPOLL_CTL_MOD, record);
  if (error != 0) {
    recycle(bucket.thread, record);
    return std::unexpected{error};
  }
  record.next = nullptr;
  record.listed = true;
  bucket.link_to(number) = &record;
  size_.fetch_add(1, std::memory_order_relaxed);
  return &record;
}

std::expected<descriptor*, int> registry::add_owner(detail::thread_state& thread, int number,
                                                    detail::descriptor_kind kind) noexcept {
  bucket_guard bucket{thread, number};
  const std::expected<descriptor*, int> found = find_or_add(bucket, number);
  if (!found) return found;
  descriptor& record = **found;
  if (std::exchange(record.owned, true)) {
    drop_reference(thread, record);
    return std::unexpected{EEXIST};
  }
  const detail::holding guard{thread, record.lock};
  record.kind = kind;
  return found;
}

std::expected<descriptor*, int> registry::add_guest(detail::thread_state& thread, int number) noexcept {
  bucket_guard bucket{thread, number};
  const std::expected<descriptor*, int> found = find_or_add(bucket, number);
  if (found) ++(*found)->guests;
  return found;
}

bool registry::remove_owner(detail::thread_state& thread, descriptor& record) noexcept {
  bucket_guard bucket{thread, record.number};
  const bool was_listed = record.listed;
  if (was_listed) remove(bucket, record);
  return was_listed;
}

void registry::remove_guest(detail::thread_state& thread, descriptor& record) noexcept {
  bucket_guard bucket{thread, record.number};
  if (--record.guests == 0 && record.listed && !record.owned) remove(bucket, record);
  drop_reference(thread, record);
}

void registry::verify(detail::thread_state& thread, descriptor& record) noexcept {
  bucket_guard bucket{thread, record.number};
  if (record.listed) static_cast<void>(evict_if_stale(bucket, record));
}

}  // namespace weft::poll
