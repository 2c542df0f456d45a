// The order in which goroutines run.
//
// A P prefers, in this order: run_next and the prompt ring in turn, its ring, the global queue, and its backlog.
// Every source that comes later also gets a regular turn, so none starves. Its upkeep decides when urgent or
// batch goroutines go instead.
#include "sched/queues.hpp"

#include <algorithm>

#include "sched/polling.hpp"
#include "sched/priorities.hpp"
#include "sched/resting.hpp"

namespace weft::sched {
namespace {

// With this many in the ring, new goroutines go to the backlog.
constexpr std::uint32_t crowded = run_ring::capacity / 2;

// A goroutine that has queued this many in a row, with no thief keeping up, ends its slice early. Otherwise a loop of
// `go` would spend most of its time paging in records; so many still fit their first chunk (spawn).
constexpr std::uint32_t flood = 12288;

// Timers that fire in one go. Their stacks are then still in the cache when they run (sleep).
constexpr std::size_t timer_batch = 32;

void call_thief(processor_group& group, std::uint32_t queued_before) noexcept {
  // Relaxed: the monitor rechecks when it raises the width.
  if (group.procs() == 1 || group.width.load(std::memory_order_relaxed) == 1) return;
  if (queued_before == long_queue) return announce_work(group);
  // Pairs with the fence in recheck().
  if (queued_before == 0) detail::real_atomics::full_fence();
  if (group.can_start_processor() && group.spinners() == 0) wake_spinner(group);
}

// Returns the first of a batch, and queues the rest.
goroutine* keep_batch(processor& p, std::span<goroutine* const> batch) noexcept {
  if (batch.empty()) return nullptr;
  for (goroutine* const each : batch.subspan(1)) push_ring(p, p.ring, *each);
  if (batch.size() > 1) call_thief(*p.home, 0);
  return batch.front();
}

[[gnu::noinline]] goroutine* take_global(processor& p, std::size_t most) noexcept {
  run_batch batch;
  return keep_batch(p, std::span{batch}.first(p.home->queue().take(std::span{batch}.first(most), p.home->procs())));
}

goroutine* pop_prompt(processor& p) noexcept {
  goroutine* const woken = p.prompt.pop();
  if (p.prompt.size() != 0) {
    // Among thousands of connections a stack is cold. It arrives while this goroutine runs (echo-server).
    if (const goroutine* const later = p.prompt.peek()) later->context.prefetch_frames();
  } else {
    p.has_prompt = false;
    // More timers may have been due than one batch holds.
    if (p.timers.next_due() <= p.last_upkeep.load(std::memory_order_relaxed)) p.picks_to_upkeep = 0;
  }
  p.prompt_went_last = woken != nullptr;
  return woken;
}

[[gnu::noinline]] goroutine* take_fair_turn(machine& m, processor& p) noexcept {
  const bool backlog_first = p.tick % (2 * global_turn) == 0;
  goroutine* chosen = backlog_first ? p.unstarted.pop_youngest(m) : nullptr;
  if (chosen == nullptr && !p.home->queue().empty()) chosen = take_global(p, 1);
  return chosen != nullptr ? chosen : p.unstarted.pop_youngest(m);
}

goroutine* pick_queued(machine& m, processor& p) noexcept {
  goroutine* chosen = p.tick % global_turn == 0 ? take_fair_turn(m, p) : nullptr;
  if (chosen == nullptr) chosen = p.ring.pop();
  if (chosen == nullptr && !p.home->queue().empty()) chosen = take_global(p, crowded);
  if (chosen == nullptr) chosen = p.unstarted.pop_youngest(m);
  if (chosen != nullptr) m.slices.add();
  return chosen;
}

// The clock is read about every 10 us of work, and at least every 128 picks.
void pace_upkeep(machine& m, processor& p, os::nanos now) noexcept {
  constexpr os::nanos period = 10 * os::microsecond;
  const os::nanos elapsed = now - p.last_upkeep.load(std::memory_order_relaxed);
  const std::uint32_t calls = m.calls.load(std::memory_order_relaxed);
  p.upkeep_stride = elapsed < period ? std::min(2 * p.upkeep_stride, 128) : std::max(p.upkeep_stride / 4, 1);
  p.picks_to_upkeep = p.upkeep_stride;
  p.chatty.store(elapsed < chatty_call * (calls - p.calls_at_upkeep), std::memory_order_relaxed);
  p.calls_at_upkeep = calls;
  p.last_upkeep.store(now, std::memory_order_relaxed);
}

// The oldest generation gets a turn every millisecond, and sooner when picks are quick.
void age_backlog(machine& m, processor& p, os::nanos now) noexcept {
  if (now - p.last_backlog_turn < os::millisecond && p.tick - p.tick_at_backlog_turn < oldest_turn) return;
  p.last_backlog_turn = now;
  p.tick_at_backlog_turn = p.tick;
  if (goroutine* oldest = nullptr; p.unstarted.take_oldest(m, {&oldest, 1}) != 0) push_ring(p, p.ring, *oldest);
}

// Moves work from the backlog and the global queue into the ring. False if the ring is crowded and there is more.
bool pull_work_forward(machine& m, processor& p) noexcept {
  run_batch batch;
  const auto queue_ahead = [&](std::size_t count) {
    for (goroutine* const each : std::span{batch}.first(count)) push_ring(p, p.ring, *each);
  };
  const auto room = [&] { return crowded - std::min(p.ring.size(), crowded); };
  queue_ahead(p.unstarted.take_oldest(m, std::span{batch}.first(std::max(room(), 1U))));
  if (room() == 0) return p.home->queue().empty();
  queue_ahead(p.home->queue().take(std::span{batch}.first(room()), 1));
  return true;
}

// It writes only on a change, since the Ps share these cache lines.
void note_place(const processor& p) noexcept {
  std::atomic<os::cpu_place>& noted = p.home->places[p.index];
  if (const os::cpu_place here = os::current_place(); noted.load(std::memory_order_relaxed) != here) {
    noted.store(here, std::memory_order_relaxed);
  }
}

bool is_turn_of_suspended(processor& p, std::optional<priority> running, os::nanos now) noexcept {
  const bool any = p.home->suspended.count_of(p.favoured) != 0;
  if (p.turn_began == 0 || !any) p.turn_began = now;
  if (any && running != p.favoured && !has_queued(p, p.favoured)) return true;
  // Prompt work would only borrow the P back, so it may run over.
  return now - p.turn_began >= (p.has_prompt ? 2 * time_slice : time_slice);
}

// A P that is borrowed, or must rest, runs only what could not wait. Relaxed: a hint that a later upkeep will see.
bool is_leaving(const processor& p) noexcept {
  return p.lender.load(std::memory_order_relaxed) != nullptr || must_rest(p);
}

bool has_pressing_work(processor& p, std::optional<priority> running) noexcept {
  const bool urgent = running == priority::urgent || has_queued(p, priority::urgent);
  p.favoured = urgent ? priority::urgent : priority::normal;
  return urgent || p.has_prompt || p.peek_next() != nullptr;
}

[[gnu::noinline]] goroutine* pick_favoured(machine& m, processor& p) noexcept {
  global_queue& queue = p.home->queues[p.favoured];
  goroutine* const chosen = queue.pop();
  if (chosen != nullptr) m.slices.add();
  if (!queue.empty()) call_thief(*p.home, 1);
  return chosen;
}

}  // namespace

void overflow(processor& p, run_ring& ring, goroutine& added) noexcept {
  std::array<goroutine*, std::tuple_size_v<run_batch> + 1> batch;
  const std::uint32_t count = ring.take_half(std::span{batch}.first<std::tuple_size_v<run_batch>>());
  batch[count] = &added;
  (&ring == &p.prompt ? p.home->prompt : p.home->queue()).push({batch.data(), count + 1});
}

void enqueue(machine& m, processor& p, goroutine& runnable) noexcept {
  if (runnable.kind == g_kind::unstarted && (!p.unstarted.empty() || p.ring.size() >= crowded)) {
    const std::size_t queued = p.unstarted.push(m, runnable);
    call_thief(*p.home, queued == 0 ? 0 : 1);
    if (++p.backlogged_since_upkeep >= flood && queued >= flood / 2) [[unlikely]] {
      p.backlogged_since_upkeep = 0;
      m.ask_to_give_way(m.slices.read());
    }
  } else {
    call_thief(*p.home, push_ring(p, p.ring, runnable));
  }
}

void enqueue_prompt(processor& p, std::span<goroutine* const> woken) noexcept {
  if (woken.empty()) return;
  for (goroutine* const each : woken) {
    if (each->lane() == p.own_lane) [[likely]] {
      push_ring(p, p.prompt, *each);
      p.has_prompt = true;
    } else {
      dispatch_prompt({&each, 1});
    }
  }
  // This M is about to run one of them itself.
  if (p.prompt.size() > 1) call_thief(*p.home, 0);
}

void enqueue_yielding(machine& m, processor& p, goroutine& self) noexcept {
  processor_group& group = *p.home;
  if (self.lane() != p.own_lane || ((!group.queue().empty() || !p.unstarted.empty()) && !pull_work_forward(m, p))) {
    return dispatch(self);
  }
  // Alone, it runs again at once.
  if (push_ring(p, p.ring, self) != 0 || p.peek_next() != nullptr) wake_spinner(group);
}

void make_next_slowly(machine& m, processor& p, goroutine& runnable) noexcept {
  if (goroutine* const displaced = p.peek_next()) {
    // One that has a stack goes first: it may be the only waiter that a mutex wakes, with the rest behind it (crawler).
    if (runnable.kind == g_kind::unstarted && displaced->kind != g_kind::unstarted) return enqueue(m, p, runnable);
    p.set_next(&runnable);
    return enqueue(m, p, *displaced);
  }
  const std::uint8_t credit = p.sharing_credit.load(std::memory_order_relaxed);
  p.sharing_credit.store(static_cast<std::uint8_t>(credit - 1), std::memory_order_relaxed);
  if (p.home->has_free_processor() && p.ring.size() == 0) return enqueue(m, p, runnable);
  p.set_next(&runnable);
}

void fire_timers(machine& m, processor& p, processor& source, os::nanos now) noexcept {
  if (source.timers.next_due() > now || p.prompt.size() >= timer_batch) return;
  std::array<goroutine*, timer_batch> woken;
  enqueue_prompt(p, {woken.data(), source.timers.expire(m, now, woken)});
}

bool upkeep(machine& m, processor& p, std::optional<priority> running) noexcept {
  processor_group& group = *p.home;
  if (group.is_simulated()) return false;
  const os::nanos now = os::now();
  m.note_time(now);
  pace_upkeep(m, p, now);
  p.backlogged_since_upkeep = 0;
  if (m.is_asked(detail::request::upkeep)) m.clear(detail::request::upkeep);
  // Asked first, or a P that is behind with its timers would never have room for the others.
  const bool has_room = p.prompt.size() < timer_batch;
  fire_timers(m, p, p, now);
  if (has_room && !group.prompt.empty()) {
    std::array<goroutine*, timer_batch> woken;
    enqueue_prompt(p, {woken.data(), group.prompt.take(woken, group.procs())});
  }
  if (group.poller.is_in_use() && !p.has_prompt && time_since_poll(group, now) >= poll_period) poll_now(m, group, now);
  if (group.procs() > 2) note_place(p);
  if (!p.unstarted.empty()) age_backlog(m, p, now);
  // Relaxed, here and below: hints that a later upkeep will see.
  if (const std::uint32_t trims = group.trims.load(std::memory_order_relaxed); trims != p.trims) {
    p.trims = trims;
    p.stacks.flush();
  }
  const bool leaving = is_leaving(p);
  if (must_rest(p)) {
    give_unprompted_work_away(p);
    offer_backlog(p);
  } else if (group.is_narrowed()) {
    draw_on_resting_backlog(m, p);
  }
  if (group.has_priorities() && !leaving) choose_class(m, p, running, now);
  const bool keeps = p.index < group.procs() && (!m.is_misplaced() || m.running().kind == g_kind::locked) &&
                     (leaving ? has_pressing_work(p, running) : !is_turn_of_suspended(p, running, now));
  if (leaving || !keeps || p.favoured != priority::normal) p.picks_to_upkeep = 0;
  return keeps;
}

goroutine* pick_slowly(machine& m, processor& p) noexcept {
  if (p.picks_to_upkeep <= 0 && !upkeep(m, p)) return nullptr;
  if (p.favoured != priority::normal) [[unlikely]] {
    return pick_favoured(m, p);
  }
  if (p.peek_next() != nullptr && (!p.has_prompt || std::exchange(p.prompt_went_last, false))) return p.take_next();
  ++p.tick;
  if (!p.has_prompt) [[likely]] {
    return pick_queued(m, p);
  }
  const bool others_turn = p.tick % ring_turn == 0 || p.tick % global_turn == 0;
  goroutine* chosen = others_turn && !is_leaving(p) ? pick_queued(m, p) : nullptr;
  if (chosen == nullptr) chosen = pop_prompt(p);
  return chosen != nullptr ? chosen : pick_slowly(m, p);  // a thief has emptied the prompt ring
}

}  // namespace weft::sched
