// The registry: a hash table of numbers with a lock for each bucket, under which epoll_ctl is called.
#include "poll/registry.hpp"

#include <sys/epoll.h>

#include <cerrno>

namespace weft::poll {
namespace {

// Relaxed: under the bucket's lock.
poller& set_of(const descriptor& record) noexcept { return *record.watched_by.load(std::memory_order_relaxed); }

// Returns an errno value, or 0.
int join(poller& set, descriptor& record) noexcept {
  int error = set.control(EPOLL_CTL_ADD, record);
  // A registration outlives its number while a duplicate is open, and the file may come back under that number.
  if (error == EEXIST) error = set.control(EPOLL_CTL_MOD, record);
  if (error != 0) return error;
  record.watched_by.store(&set, std::memory_order_relaxed);
  set.count(1);
  return 0;
}

// False if the number has been closed already, or names another file.
bool leave(poller& set, const descriptor& record) noexcept {
  set.count(-1);
  return set.control(EPOLL_CTL_DEL, record) == 0;
}

}  // namespace

constinit registry descriptors;

// Holds a number's bucket to the end of a block, and then readies the waiters of a record that was evicted.
class registry::bucket_guard {
 public:
  bucket_guard(detail::thread_state& caller, chain& held) noexcept : thread(caller), chain_(held) {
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

bool registry::remove(bucket_guard& bucket, descriptor& record) noexcept {
  bucket.link_to(record.number) = record.next;
  record.listed = false;
  return leave(set_of(record), record);
}

bool registry::evict_if_stale(bucket_guard& bucket, descriptor& record) noexcept {
  if (set_of(record).control(EPOLL_CTL_MOD, record) == 0) return false;
  remove(bucket, record);
  const detail::holding guard{bucket.thread, record.lock};
  record.mark_closed(bucket.woken);
  return true;
}

std::expected<descriptor*, int> registry::find_or_add(bucket_guard& bucket, poller& set, int number) noexcept {
  if (descriptor* const known = bucket.link_to(number); known != nullptr && !evict_if_stale(bucket, *known)) {
    const detail::holding guard{bucket.thread, known->lock};
    ++known->references;
    return known;
  }
  descriptor& record = new_descriptor(bucket.thread, number);
  if (const int error = join(set, record)) {
    recycle(bucket.thread, record);
    return std::unexpected{error};
  }
  record.next = nullptr;
  record.listed = true;
  bucket.link_to(number) = &record;
  return &record;
}

std::expected<descriptor*, int> registry::add_owner(detail::thread_state& thread, poller& set, int number,
                                                    detail::descriptor_kind kind) noexcept {
  bucket_guard bucket{thread, chain_of(number)};
  const std::expected<descriptor*, int> found = find_or_add(bucket, set, number);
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

std::expected<descriptor*, int> registry::add_guest(detail::thread_state& thread, poller& set, int number) noexcept {
  bucket_guard bucket{thread, chain_of(number)};
  const std::expected<descriptor*, int> found = find_or_add(bucket, set, number);
  if (found) ++(*found)->guests;
  return found;
}

bool registry::remove_owner(detail::thread_state& thread, descriptor& record) noexcept {
  bucket_guard bucket{thread, chain_of(record.number)};
  const bool was_listed = record.listed;
  if (was_listed) remove(bucket, record);
  return was_listed;
}

bool registry::remove_guest(detail::thread_state& thread, descriptor& record) noexcept {
  bucket_guard bucket{thread, chain_of(record.number)};
  const bool is_last = --record.guests == 0 && !record.owned;
  bool is_open = record.listed && (is_last ? remove(bucket, record) : !evict_if_stale(bucket, record));
  {
    const detail::holding guard{thread, record.lock};
    is_open = is_open && !record.closed;
  }
  drop_reference(thread, record);
  return is_open;
}

void registry::watch_writes(detail::thread_state& thread, descriptor& record) noexcept {
  bucket_guard bucket{thread, chain_of(record.number)};
  {
    const detail::holding guard{thread, record.lock};
    record.watches_writes = true;
  }
  if (record.listed) static_cast<void>(evict_if_stale(bucket, record));
}

void registry::verify(detail::thread_state& thread, descriptor& record) noexcept {
  bucket_guard bucket{thread, chain_of(record.number)};
  if (record.listed) static_cast<void>(evict_if_stale(bucket, record));
}

void registry::move(bucket_guard& bucket, descriptor& record, poller& to) noexcept {
  poller& from = set_of(record);
  if (&from != &to && !evict_if_stale(bucket, record) && join(to, record) == 0) leave(from, record);
}

void registry::move(detail::thread_state& thread, descriptor& record, poller& to) noexcept {
  bucket_guard bucket{thread, chain_of(record.number)};
  if (record.listed) move(bucket, record, to);
}

void registry::move_all(detail::thread_state& thread, const poller& from, poller& to) noexcept {
  for (chain& each : chains_) {
    if (!from.is_in_use()) return;
    bucket_guard bucket{thread, each};
    for (descriptor* next = each.first; next != nullptr;) {
      descriptor& record = *std::exchange(next, next->next);
      if (&set_of(record) == &from) move(bucket, record, to);
    }
  }
}

}  // namespace weft::poll
