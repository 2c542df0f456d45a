// Stealing, and judging when it pays.
//
// Long queues are taken at once, and so are short ones of a P whose goroutines do real work between weft calls. The
// rest a thief first watches: what the owner gets to within a moment is cheaper to leave than to move. Goroutines
// that mostly talk to each other thus stay on one core. While such a P keeps showing short queues, one thief naps
// instead of going idle, and still counts as spinning, so that the owner need not wake it again and again.
#include "sched/steal.hpp"

#include <algorithm>
#include <optional>

#include "sched/lifetime.hpp"
#include "sched/polling.hpp"
#include "sched/queues.hpp"
#include "sched/resting.hpp"
#include "sched/victim_order.hpp"

namespace weft::sched {
namespace {

using os::microsecond;
using os::nanos;

// How long a goroutine must have waited: in a ring; in run_next, whose theft costs a heavy fence; and on a chatty P.
constexpr nanos ring_patience = 1 * microsecond;
constexpr nanos next_patience = 3 * microsecond;
constexpr nanos chatty_patience = 50 * microsecond;
// How late a running P may be with its own timers.
constexpr nanos timer_patience = 20 * microsecond;
constexpr nanos nap_length = 150 * microsecond;

// Every load from another P or M here is relaxed: they only guide the choice.

bool keep(machine& m, processor& p, run_ring& into, const processor& victim,
          std::span<goroutine* const> taken) noexcept {
  if (taken.empty()) return false;
  for (goroutine* const each : taken) {
    // They are in the victim's cache. Fetching them together hides most of that (fanout, spawn).
    each->prefetch();
    push_ring(p, into, *each);
  }
  m.steals.add();
  m.add_friction(detail::cache_miss_cost * static_cast<std::uint32_t>(taken.size() + 2));
  p.steals.add();
  report({.kind = event_kind::stole,
          .count = static_cast<std::uint32_t>(taken.size()),
          .m = &m,
          .p = &p,
          .victim = &victim});
  return true;
}

bool steal_queued(machine& m, processor& p, processor& victim) noexcept {
  run_batch batch;
  if (keep(m, p, p.prompt, victim, {batch.data(), victim.prompt.take_half(batch)})) return p.has_prompt = true;
  return keep(m, p, p.ring, victim, {batch.data(), victim.unstarted.take_oldest(m, batch)}) ||
         keep(m, p, p.ring, victim, {batch.data(), victim.ring.take_half(batch)});
}

// Calls `visit` for the other Ps of the group until it returns true.
template <std::predicate<processor&> Visit>
bool any_victim(machine& m, const processor& p, Visit visit) noexcept {
  const std::span<processor* const> all = p.home->processors();
  const auto count = static_cast<std::uint32_t>(all.size());
  return visit_nearest_first(
      count, p.index, m.random.below(count),
      [&](std::uint32_t index) { return p.home->places[index].load(std::memory_order_relaxed); },
      [&](std::uint32_t index) { return visit(*all[index]); });
}

// One victim's short queue, as it was at one moment.
class sighting {
 public:
  sighting(processor& victim, machine& owner, nanos now) noexcept
      : victim_(&victim),
        owner_(&owner),
        ring_mark_(victim.ring.mark()),
        prompt_mark_(victim.prompt.mark()),
        calls_(owner.calls.load(std::memory_order_relaxed)),
        switches_(owner.switches.read()),
        next_(victim.peek_next()),
        since_(now) {}

  enum class verdict : std::uint8_t { gone, wait, stolen };

  [[nodiscard]] verdict judge(machine& m, processor& p, nanos now) noexcept {
    const bool queued = !victim_->ring.has_passed(ring_mark_) || !victim_->prompt.has_passed(prompt_mark_);
    const bool same_run = owner_->switches.read() == switches_;
    if (!queued && !(same_run && next_ != nullptr && victim_->peek_next() == next_)) return verdict::gone;
    const nanos waited = now - since_;
    chatty_ = (owner_->calls.load(std::memory_order_relaxed) - calls_) * chatty_call > waited;
    if (waited < (chatty_ ? chatty_patience : queued ? ring_patience : next_patience)) return verdict::wait;
    if (!(queued ? steal_queued(m, p, *victim_) : steal_next(m, p))) return verdict::gone;
    // The victim went on computing after a wake-up. It is likely to do so again.
    if (same_run && !chatty_) victim_->sharing_credit.store(full_sharing_credit, std::memory_order_relaxed);
    return verdict::stolen;
  }

  [[nodiscard]] bool is_chatty() const noexcept { return chatty_; }

 private:
  [[nodiscard]] bool steal_next(machine& m, processor& p) noexcept {
    if (!freeze(*owner_)) {
      // It is in and out of the runtime all the time, so it can be asked.
      owner_->ask(detail::request::slice_over);
      return false;
    }
    goroutine* const taken = owner_->p() == victim_ ? victim_->take_next() : nullptr;
    thaw(*owner_);
    return taken != nullptr && keep(m, p, p.ring, *victim_, {&taken, 1});
  }

  processor* victim_;
  machine* owner_;
  std::uint32_t ring_mark_;
  std::uint32_t prompt_mark_;
  std::uint32_t calls_;
  std::uint64_t switches_;
  goroutine* next_;
  nanos since_;
  bool chatty_ = false;
};

class thief {
 public:
  thief(machine& m, processor& p) noexcept : m_(m), p_(p), group_(*p.home) {}

  [[nodiscard]] bool run() noexcept {
    nanos now = os::now();
    for (nanos give_up = now + m_.spin_budget;; now = count_spin(now)) {
      if (has_own_business(now) || visit_victims(now)) return true;
      if (watched_) {
        pause_until(now + ring_patience);
        const sighting::verdict verdict = watched_->judge(m_, p_, os::now());
        if (verdict == sighting::verdict::stolen) return true;
        const bool undecided = verdict == sighting::verdict::wait;
        saw_chatter_ = saw_chatter_ || (undecided && watched_->is_chatty());
        if (!undecided) watched_.reset();
        if (undecided && !watched_->is_chatty()) continue;
      }
      os::relax_cpu();
      if (now < give_up) continue;
      if (!saw_chatter_ || !nap()) return false;
      if (poll_now(m_, group_, os::now())) return true;
      now = os::now();  // the nap was no spinning
      give_up = now + next_patience;
    }
  }

 private:
  static void pause_until(nanos time) noexcept {
    while (os::now() < time) os::relax_cpu();
  }

  // Returns the time.
  [[nodiscard]] nanos count_spin(nanos since) noexcept {
    const nanos now = os::now();
    p_.spun.add(static_cast<std::uint64_t>(now - since));
    return now;
  }

  [[nodiscard]] bool has_own_business(nanos now) const noexcept {
    return group_.has_global_work() || p_.timers.next_due() <= now || group_.suspended.size() != 0 ||
           p_.index >= group_.procs() || must_rest(p_) || exiting.load(std::memory_order_relaxed);
  }

  [[nodiscard]] bool visit_victims(nanos now) noexcept {
    return any_victim(m_, p_, [&](processor& victim) { return visit(victim, now); });
  }

  [[nodiscard]] bool visit(processor& victim, nanos now) noexcept {
    machine* const owner = victim.owner.load(std::memory_order_relaxed);
    if (victim.timers.next_due() <= (owner != nullptr ? now - timer_patience : now)) {
      fire_timers(m_, p_, victim, now);
      if (p_.has_prompt) return true;
    }
    const std::uint32_t queued = victim.ring.size() + victim.prompt.size();
    const bool has_backlog = !victim.unstarted.empty();
    if (owner == nullptr) return (queued != 0 || has_backlog) && steal_queued(m_, p_, victim);
    if (queued == 0 && !has_backlog && victim.peek_next() == nullptr) return false;
    const bool chatty = victim.chatty.load(std::memory_order_relaxed);
    if ((has_backlog || queued >= (chatty ? long_queue : 2)) && steal_queued(m_, p_, victim)) return true;
    saw_chatter_ = saw_chatter_ || (chatty && queued != 0);
    if (!watched_ || (watched_->is_chatty() && !chatty && queued != 0)) watched_.emplace(victim, *owner, now);
    return false;
  }

  // False if another thief is napping, which is enough.
  [[nodiscard]] bool nap() noexcept {
    if (machine* none = nullptr; !group_.napper.compare_exchange_strong(none, &m_)) return false;
    // The exchange pairs with the fence in announce_work().
    if (!group_.has_global_work()) m_.await_bell(std::min(os::now() + nap_length, group_.next_timer()));
    group_.napper.store(nullptr, std::memory_order_relaxed);
    saw_chatter_ = false;
    return true;
  }

  machine& m_;
  processor& p_;
  processor_group& group_;
  std::optional<sighting> watched_;
  bool saw_chatter_ = false;
};

}  // namespace

bool steal_at_once(machine& m, processor& p) noexcept {
  int visits_left = 4;
  bool stolen = false;
  static_cast<void>(any_victim(m, p, [&](processor& victim) {
    stolen = victim.has_queued_work() && steal_queued(m, p, victim);
    return stolen || --visits_left == 0;
  }));
  return stolen;
}

void fire_others_timers(machine& m, processor& p) noexcept {
  const os::nanos now = os::now();
  for (processor* const other : p.home->processors()) {
    if (p.home->next_timer(*other) <= now) fire_timers(m, p, *other, now);
  }
}

bool search(machine& m, processor& p) noexcept {
  processor_group& group = *p.home;
  if (!m.is_spinning()) {
    // Idle Ps' queues and timers are found by recheck() and the watcher, so not spinning loses nothing.
    if (2 * group.spinners() >= group.procs() - std::min(group.idle(), group.procs())) return false;
    m.set_spinning(true);
    group.spinning.fetch_add(1);
  }
  const bool found = thief{m, p}.run();
  // Spinning goes on only while it keeps finding work.
  m.spin_budget = found && os::spinning_pays() ? std::min(2 * m.spin_budget, longest_spin) : m.spin_budget / 2;
  return found;
}

}  // namespace weft::sched
