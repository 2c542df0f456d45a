// Handing a resting P's work to the others.
//
// Invariant: while a backlog is on offer, backlog_offered is set, or a P that has cleared it is looking.
#include "sched/resting.hpp"

namespace weft::sched {

void give_unprompted_work_away(processor& p) noexcept {
  run_batch batch;
  if (goroutine* const next = p.take_next()) p.home->queue().push({&next, 1});
  while (const std::size_t count = p.ring.take_half(batch)) p.home->queue().push({batch.data(), count});
}

void give_work_away(detail::thread_state& thread, processor& p) noexcept {
  run_batch batch;
  give_unprompted_work_away(p);
  while (const std::size_t count = p.prompt.take_half(batch)) p.home->prompt.push({batch.data(), count});
  if (p.index < p.home->procs()) return;
  while (const std::size_t count = p.unstarted.take_oldest(thread, batch)) p.home->queue().push({batch.data(), count});
}

// Release: pairs with draw_on_resting_backlog(), which then sees the backlog, and that the P has no M.
void offer_backlog(const processor& p) noexcept {
  if (!p.unstarted.empty()) p.home->backlog_offered.exchange(true, std::memory_order_release);
}

void draw_on_resting_backlog(detail::thread_state& thread, processor& p) noexcept {
  constexpr std::size_t portion = 32;
  std::atomic<bool>& offered = p.home->backlog_offered;
  // Relaxed: a later upkeep will see it.
  if (!offered.load(std::memory_order_relaxed) || !offered.exchange(false, std::memory_order_acquire)) return;
  const std::span<processor* const> all = p.home->processors();
  for (std::size_t left = all.size(); left != 0; --left) {
    p.last_drawn_on = static_cast<std::uint32_t>((p.last_drawn_on + 1) % all.size());
    processor& other = *all[p.last_drawn_on];
    const bool rests = &other != &p && (other.owner.load(std::memory_order_relaxed) == nullptr || must_rest(other));
    if (!rests || other.unstarted.empty()) continue;
    // There may be more. Relaxed: as an exchange, it passes on what the offers have released.
    offered.exchange(true, std::memory_order_relaxed);
    std::array<goroutine*, portion> batch;
    const std::size_t count =
        other.unstarted.take_oldest(thread, std::span{batch}.first(p.unstarted.size() < 4 * portion ? portion : 1));
    for (goroutine* const each : std::span{batch}.first(count)) p.unstarted.push(thread, *each);
    return;
  }
}

}  // namespace weft::sched
