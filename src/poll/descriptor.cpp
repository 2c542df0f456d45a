// The pool of descriptor records, and what an event does to one. pool_lock is a leaf.
#include "poll/descriptor.hpp"

#include <sys/epoll.h>

#include <atomic>

#include "os/futex.hpp"
#include "os/memory.hpp"

namespace weft::poll {
namespace {

constexpr std::uint32_t chunk_size = 1024;

constinit os::lock pool_lock;
constinit std::array<descriptor*, 65536> chunks{};
constinit std::atomic<std::uint32_t> records_made{0};
constinit descriptor* first_free = nullptr;

descriptor& record_at(std::uint32_t index) noexcept { return chunks[index / chunk_size][index % chunk_size]; }

descriptor& take_record() noexcept {
  const os::locked guard{pool_lock};
  if (first_free != nullptr) return *std::exchange(first_free, first_free->next);
  const std::uint32_t index = records_made.load(std::memory_order_relaxed);  // relaxed: written under the lock
  if (index % chunk_size == 0) {
    WEFT_CHECK(index / chunk_size < chunks.size(), "more than 67 million sockets and pipes exist; destroy closed ones");
    chunks[index / chunk_size] = reinterpret_cast<descriptor*>(os::map(chunk_size * sizeof(descriptor), "descriptors"));
  }
  descriptor& made = *::new (&record_at(index)) descriptor;
  made.index = index;
  records_made.store(index + 1, std::memory_order_release);  // pairs with any_descriptor_has_waiters()
  return made;
}

void raise_edge(side& raised, detail::wake_list& woken) noexcept {
  raised.ready = true;
  ++raised.edges;
  woken.add_all(raised.edge_waiters);
}

}  // namespace

descriptor& new_descriptor(detail::thread_state& thread, int number) noexcept {
  descriptor& record = take_record();
  const detail::holding guard{thread, record.lock};
  static_cast<descriptor_state&>(record) = {};
  record.number = number;
  return record;
}

void recycle(detail::thread_state& thread, descriptor& unused) noexcept {
  {
    const detail::holding guard{thread, unused.lock};
    ++unused.generation;
  }
  const os::locked guard{pool_lock};
  unused.next = std::exchange(first_free, &unused);
}

void drop_reference(detail::thread_state& thread, descriptor& held) noexcept {
  held.lock.lock(thread);
  const bool is_last = --held.references == 0;
  held.lock.unlock(thread);
  if (is_last) recycle(thread, held);
}

void deliver(detail::thread_state& thread, std::uint64_t key, std::uint32_t events, detail::wake_list& woken) noexcept {
  constexpr std::uint32_t broken = EPOLLHUP | EPOLLERR;
  descriptor& record = record_at(static_cast<std::uint32_t>(key));
  const detail::holding guard{thread, record.lock};
  if (record.key() != key) return;
  // A read stops short before the end of the stream, an error and the urgent mark, whose one edge this is.
  if ((events & (broken | EPOLLRDHUP | EPOLLPRI)) != 0) record.reads_may_stop_early = true;
  if ((events & (broken | EPOLLRDHUP)) != 0) record.hung_up = true;
  if ((events & (broken | EPOLLIN)) != 0) raise_edge(record.side_for(detail::direction::read), woken);
  if ((events & (broken | EPOLLOUT)) != 0) raise_edge(record.side_for(detail::direction::write), woken);
}

bool any_descriptor_has_waiters(detail::thread_state& thread) noexcept {
  // Acquire: pairs with take_record(), and sees the records built.
  for (std::uint32_t left = records_made.load(std::memory_order_acquire); left != 0; --left) {
    descriptor& record = record_at(left - 1);
    const detail::holding guard{thread, record.lock};
    for (const side& each : record.sides) {
      if (!each.edge_waiters.empty()) return true;
    }
  }
  return false;
}

}  // namespace weft::poll
