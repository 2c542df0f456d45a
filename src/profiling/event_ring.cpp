// Writing and reading the chunks.
#include "profiling/event_ring.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include <weft/detail/atomics.hpp>

namespace weft::profiling {

event_ring::event_ring(std::size_t bytes, os::nanos keep) noexcept
    : keep_(keep), chunks_(bytes / sizeof(chunk), "a trace") {}

// The relaxed accesses to a chunk are by its writer, or under the lock.

void event_ring::append(std::uint32_t writer, const logged_event& added) noexcept {
  if (writer >= most_writers) return;
  chunk*& own = filling_[writer];
  if (own == nullptr || own->size.load(std::memory_order_relaxed) == own->events.size()) [[unlikely]] {
    own = swap(own, added.time);
    if (own == nullptr) return;
  }
  const std::size_t size = own->size.load(std::memory_order_relaxed);
  own->events[size] = added;
  own->size.store(size + 1, std::memory_order_release);  // publishes the event to read()
}

void event_ring::retire(std::uint32_t writer) noexcept {
  if (writer >= most_writers || filling_[writer] == nullptr) return;
  const os::locked guard{lock_};
  queue(*std::exchange(filling_[writer], nullptr));
}

void event_ring::queue(chunk& full) noexcept {
  full.next_full = nullptr;
  (oldest_ != nullptr ? newest_->next_full : oldest_) = &full;
  newest_ = &full;
}

event_ring::chunk* event_ring::swap(chunk* full, os::nanos now) noexcept {
  const auto last_time = [](const chunk& of) { return of.events[of.size.load(std::memory_order_relaxed) - 1].time; };
  chunk* taken = nullptr;
  std::uint64_t serial = 0;
  {
    const os::locked guard{lock_};
    if (full != nullptr) queue(*full);
    serial = ++serials_;
    const std::size_t touched = touched_.load(std::memory_order_relaxed);
    if (touched != chunks_.size() && (oldest_ == nullptr || now - last_time(*oldest_) < keep_)) {
      touched_.store(touched + 1, std::memory_order_relaxed);
      taken = &chunks_[touched];
    } else {
      // With more threads than chunks there may be none to take, and the new event is the one that is lost.
      const os::nanos lost = oldest_ != nullptr ? last_time(*oldest_) : now;
      lost_until_.store(std::max(lost, lost_until_.load(std::memory_order_relaxed)), std::memory_order_relaxed);
      if (oldest_ == nullptr) return nullptr;
      taken = std::exchange(oldest_, oldest_->next_full);
    }
  }
  // A reader that sees either store also sees lost_until_; one that sees a new event also sees both.
  taken->size.store(0, std::memory_order_release);
  taken->uses.store(taken->uses.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  detail::real_atomics::release_fence();
  taken->serial = serial;
  return taken;
}

event_ring::contents event_ring::read(os::nanos begin, os::nanos end) const {
  struct piece {
    std::uint64_t serial;
    std::size_t first;
    std::size_t size;
  };
  // Copying comes first and alone, since the writers are catching up with it.
  const std::size_t touched = touched_.load();
  std::vector<logged_event> copied;
  copied.reserve(touched * std::tuple_size_v<decltype(chunk::events)>);
  std::vector<piece> pieces;
  for (std::size_t index = 0; index != touched; ++index) {
    const chunk& each = chunks_[index];
    // Acquire, all three: they pair with the stores in swap() and append(). An unchanged `uses` proves the copy whole.
    const std::uint64_t uses = each.uses.load(std::memory_order_acquire);
    const std::size_t size = each.size.load(std::memory_order_acquire);
    const piece copy{each.serial, copied.size(), size};
    copied.insert(copied.end(), each.events.data(), each.events.data() + size);
    detail::real_atomics::full_fence();
    if (each.uses.load(std::memory_order_acquire) == uses) pieces.push_back(copy);
  }

  contents found{.events = {}, .lost_until = lost_until_.load()};
  // By time, and then in the order of writing. Clang rejects libstdc++ 12's stable_sort.
  struct place {
    std::pair<os::nanos, std::uint32_t> order;
    const logged_event* event;
  };
  std::vector<place> places;
  places.reserve(copied.size());
  std::ranges::sort(pieces, {}, &piece::serial);
  for (const piece& each : pieces) {
    for (const logged_event& event : std::span{copied}.subspan(each.first, each.size)) {
      if (event.time < begin || event.time <= found.lost_until || event.time > end) continue;
      places.push_back({{event.time, static_cast<std::uint32_t>(places.size())}, &event});
    }
  }
  std::ranges::sort(places, {}, &place::order);
  found.events.reserve(places.size());
  for (const place& each : places) found.events.push_back(*each.event);
  return found;
}

}  // namespace weft::profiling
