// Matches a pool's requests with places and resources, and carries out what its accounts decide.
#include "policy/pool_state.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "os/log.hpp"
#include "policy/settings_check.hpp"

namespace weft::detail {

using policy::all_tiers;

pool_state::pool_state(pool_options checked, resource_factory factory, resource_check check)
    : options(std::move(checked)),
      factory_(std::move(factory)),
      check_(std::move(check)),
      tiers_{{{options.read, now_}, {options.write, now_}, {options.mixed, now_}}} {
  for (tier_state& each : tiers_) {
    each.waits.bounds = metrics::latency_bounds();
    each.waits.counts.resize(each.waits.bounds.size() + 1);
  }
}

void pool_state::start_task(std::string_view name, std::move_only_function<void()> task) {
  tasks_.add();
  go({.name = name}, [self = shared_from_this(), run = std::move(task)]() mutable {
    run();
    self->tasks_.done();
  });
}

pool_state::guard pool_state::enter() {
  guard held{lock_};
  advance();
  return held;
}

void pool_state::advance() {
  now_ = clock_now();
  if (closed_) return;
  for (const tier which : all_tiers) {
    tier_state& each = at(which);
    const policy::review due = each.account.advance(now_, each.queue.empty() ? never : each.queue.front()->arrival);
    if (due.alarm) raise_alarm(which, due);
    if (due.reclaim == 0) continue;
    // On a goroutine, so that no request pays for it.
    start_task("pool reclaim",
               [this, which, old = take_oldest(which, due.reclaim)]() mutable { destroy(which, std::move(old)); });
  }
}

void pool_state::raise_alarm(tier which, const policy::review& due) {
  if (!options.on_alarm && !due.alarm_is_new) return;
  pool_alarm alarm{options.name, which, std::chrono::nanoseconds{*due.alarm}};
  start_task("pool alarm", [this, alarm = std::move(alarm)] {
    if (options.on_alarm) return options.on_alarm(alarm);
    (os::message{} << "pool \"" << os::untrusted{alarm.pool} << "\": a request queued for "
                   << std::chrono::ceil<std::chrono::milliseconds>(alarm.longest_wait).count() << " ms in the "
                   << to_string(alarm.tier) << " tier; raise its size or credit, or hold leases more briefly")
        .print();
  });
}

void pool_state::settle() {
  if (closed_) return;
  admit_queued();
  for (const tier which : all_tiers) start_openers(which);
  set_timer();
}

std::optional<tier> pool_state::owner_for(tier asker) noexcept {
  return policy::choose_owner(options, {&counts(tier::read), &counts(tier::write), &counts(tier::mixed)}, asker);
}

// A tier with a queue lends nothing, so its own requests go first. Borrowers go in the order of their arrival.
void pool_state::admit_queued() {
  for (;;) {
    request* oldest = nullptr;
    for (const tier which : all_tiers) {
      if (at(which).queue.empty() || !owner_for(which)) continue;
      if (oldest == nullptr || at(which).queue.front()->arrival < oldest->arrival) oldest = at(which).queue.front();
    }
    if (oldest == nullptr) return;
    const tier owner = *owner_for(oldest->asker);
    leave_queue(*oldest);
    take_place(*oldest, owner);
  }
}

void pool_state::start_openers(tier owner) {
  tier_state& own = at(owner);
  tier_stats& numbers = counts(owner);
  for (auto next = own.unserved.upper_bound(own.last_opened); next != own.unserved.end(); ++next) {
    // A place that was given before the tier shrank still stands.
    if (numbers.open >= std::max(numbers.size, policy::occupied(numbers))) return;
    own.last_opened = next->first;
    ++numbers.open;
    ++own.account.opening;
    start_task("pool factory", [this, owner, turn = next->first] { open(owner, turn); });
  }
}

// A timer that proves too early is left to fire: moving it at every request would cost more.
void pool_state::set_timer() {
  nanos due = never;
  for (const tier_state& each : tiers_) due = std::min(due, each.account.next_review());
  if (due >= timer_due_) return;
  timer_.stop();
  timer_due_ = due;
  timer_ = call_at(due, [weak = weak_from_this(), due] {
    const std::shared_ptr<pool_state> self = weak.lock();
    if (!self) return;
    const guard held = self->enter();
    if (self->timer_due_ == due) self->timer_due_ = never;
    self->settle();
  });
}

result<pool_state::grant> pool_state::acquire(const context& ctx, tier asker) {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  guard held = enter();
  if (closed_) return std::unexpected{make_error_code(errc::closed)};
  const tier_options& limits = policy::options_of(options, asker);
  const nanos deadline = saturating_add(now_, limits.timeout.length().count());
  request asking{.asker = asker, .arrival = now_};

  admit_queued();  // a period may just have made room
  if (const std::optional<tier> owner = owner_for(asker)) {
    take_place(asking, *owner);
  } else if (at(asker).queue.size() < limits.queue_limit) {
    asking.position = at(asker).queue.insert(at(asker).queue.end(), &asking);
    ++counts(asker).waiting;
  } else {
    asking.error = pool_errc::queue_full;
    asking.is_finished = true;
  }
  await(held, ctx, deadline, asking);
  while (asking.resource && !passes_check(held, asking)) await(held, ctx, deadline, asking);
  count_outcome(asking);
  held.unlock();

  if (asking.exception) std::rethrow_exception(asking.exception);
  if (!asking.resource) return std::unexpected{asking.error};
  return grant{std::move(asking.resource), *asking.owner};
}

void pool_state::await(guard& held, const context& ctx, nanos deadline, request& asking) {
  settle();
  if (asking.is_finished) return;
  // No call that can wait is made under the lock, where a batch goroutine could be put behind all other work.
  const context limit = derive(ctx, deadline);
  result<void> waited;
  while (waited && !asking.is_finished) {
    held.unlock();
    waited = asking.finished.acquire(limit);
    held.lock();
  }
  if (asking.is_finished) return;
  advance();
  fail(asking, waited.error());
  settle();
}

// A request whose resource fails keeps its place, and is served anew.
bool pool_state::passes_check(guard& held, request& asking) {
  if (!check_ || asking.is_fresh) return true;
  held.unlock();
  bool is_usable = false;
  try {
    is_usable = check_(asking.resource.get());
  } catch (...) {
    asking.exception = std::current_exception();
  }
  if (!is_usable) asking.resource.reset();
  held.lock();
  if (is_usable) return true;

  advance();
  const tier owner = *asking.owner;
  --counts(owner).open;
  ++counts(owner).discarded;
  if (asking.exception || closed_) {
    asking.error = errc::closed;  // the exception, if there is one, goes first
    free_place(asking.asker, owner);
  } else {
    serve(asking);
  }
  return false;
}

// More room is no remedy for a cancellation, or for a factory that fails or is slow: those do not count as failures.
void pool_state::count_outcome(const request& asking) {
  tier_stats& own = counts(asking.asker);
  const bool timed_out = asking.error == std::errc::timed_out;
  const bool rejected = asking.error == pool_errc::queue_full;
  own.acquired += asking.resource ? 1 : 0;
  own.timed_out += timed_out ? 1 : 0;
  own.rejected += rejected ? 1 : 0;
  at(asking.asker).account.note_attempt(!asking.owner && (timed_out || rejected));
}

void pool_state::leave_queue(request& asking) {
  tier_state& own = at(asking.asker);
  own.queue.erase(asking.position);
  --own.account.counts.waiting;
  own.account.note_wait(now_ - asking.arrival);
  const double seconds = static_cast<double>(now_ - asking.arrival) / 1e9;
  const auto bucket = std::ranges::lower_bound(own.waits.bounds, seconds) - own.waits.bounds.begin();
  ++own.waits.counts[static_cast<std::size_t>(bucket)];
  own.waits.sum += seconds;
}

void pool_state::take_place(request& asking, tier owner) {
  asking.owner = owner;
  ++counts(asking.asker).in_use;
  if (owner != asking.asker) {
    ++counts(asking.asker).borrowed;
    ++counts(asking.asker).borrows;
    ++counts(owner).lent;
  }
  serve(asking);
}

void pool_state::free_place(tier asker, tier owner) noexcept {
  --counts(asker).in_use;
  if (owner == asker) return;
  --counts(asker).borrowed;
  --counts(owner).lent;
}

void pool_state::serve(request& asking) {
  tier_state& own = at(*asking.owner);
  if (own.idle.empty()) {
    asking.is_finished = false;
    asking.turn = ++last_turn_;
    own.unserved.emplace(asking.turn, &asking);
    return;
  }
  asking.resource = std::move(own.idle.back());
  own.idle.pop_back();
  --own.account.counts.idle;
  asking.finish();
}

void pool_state::fail(request& asking, std::error_code error) {
  if (asking.owner) {
    at(*asking.owner).unserved.erase(asking.turn);
    free_place(asking.asker, *asking.owner);
  } else {
    leave_queue(asking);
  }
  asking.error = error;
  asking.finish();
}

void pool_state::hand_over(request& asking, any_resource resource) {
  at(*asking.owner).unserved.erase(asking.turn);
  asking.resource = std::move(resource);
  asking.finish();
}

void pool_state::stock(tier owner, any_resource resource) {
  tier_state& own = at(owner);
  if (!own.unserved.empty()) return hand_over(*own.unserved.begin()->second, std::move(resource));
  own.idle.push_back(std::move(resource));
  ++own.account.counts.idle;
}

void pool_state::give_back(any_resource resource, tier asker, tier owner) noexcept {
  guard held = enter();
  free_place(asker, owner);
  if (resource) {
    stock(owner, std::move(resource));
  } else {
    --counts(owner).open;
    ++counts(owner).discarded;
  }
  shed_surplus(held, owner);
}

void pool_state::open(tier owner, std::uint64_t turn) {
  // An exception has no code of its own; it goes before this one.
  result<any_resource> made = std::unexpected{make_error_code(errc::closed)};
  std::exception_ptr exception;
  try {
    if (!lifetime_.err()) made = factory_(with_timeout(lifetime_, options.open_timeout.length()), owner);
  } catch (...) {
    exception = std::current_exception();
  }

  guard held = enter();
  tier_state& own = at(owner);
  --own.account.opening;
  const auto found = own.unserved.find(turn);
  request* const asking = found == own.unserved.end() ? nullptr : found->second;
  if (made && asking != nullptr) {
    asking->is_fresh = true;
    hand_over(*asking, std::move(*made));
  } else if (made) {
    stock(owner, std::move(*made));
  } else {
    --own.account.counts.open;
    ++own.account.counts.open_failures;
    if (asking != nullptr) {
      asking->exception = std::move(exception);
      fail(*asking, made.error());
    }
  }
  shed_surplus(held, owner);
}

std::vector<any_resource> pool_state::take_oldest(tier owner, std::size_t count) {
  std::deque<any_resource>& idle = at(owner).idle;
  const auto end = idle.begin() + static_cast<std::ptrdiff_t>(count);
  std::vector<any_resource> taken{std::make_move_iterator(idle.begin()), std::make_move_iterator(end)};
  idle.erase(idle.begin(), end);
  return taken;
}

void pool_state::shed_surplus(guard& held, tier owner) {
  settle();
  const policy::tier_account& own = at(owner).account;
  const std::size_t room = closed_ ? 0 : own.counts.size;
  const std::size_t staying = own.counts.open - own.closing;
  shed(held, owner, std::min(own.counts.idle, staying - std::min(staying, room)));
}

void pool_state::shed(guard& held, tier owner, std::size_t count) {
  if (count == 0) return;
  counts(owner).idle -= count;
  at(owner).account.closing += count;
  std::vector<any_resource> surplus = take_oldest(owner, count);
  held.unlock();
  destroy(owner, std::move(surplus));
  held.lock();
}

void pool_state::destroy(tier owner, std::vector<any_resource> resources) {
  const std::size_t count = resources.size();
  resources.clear();
  const guard held = enter();
  at(owner).account.closing -= count;
  counts(owner).open -= count;
  settle();
}

void pool_state::resize(tier which, std::size_t size) {
  const policy::settings_check check{"pool", options.name};
  check(size <= policy::max_tier_size && size <= policy::options_of(options, which).max_size.value_or(size),
        "resize to more than the tier's max_size, or 1,000,000,000");
  guard held = enter();
  const auto stays_open = [&](tier other) { return other != which && at(other).account.base() > 0; };
  check(size > 0 || std::ranges::any_of(all_tiers, stays_open), "resize would make every tier's size 0");
  at(which).account.resize(size);
  shed_surplus(held, which);
}

void pool_state::discard_idle() {
  for (const tier which : all_tiers) {
    guard held = enter();
    settle();
    counts(which).discarded += counts(which).idle;
    shed(held, which, counts(which).idle);
  }
}

void pool_state::close() {
  guard held = enter();
  closed_ = true;
  timer_.stop();
  for (tier_state& each : tiers_) {
    while (!each.queue.empty()) fail(*each.queue.front(), errc::closed);
    while (!each.unserved.empty()) fail(*each.unserved.begin()->second, errc::closed);
  }
  held.unlock();
  lifetime_.cancel();
  held.lock();
  for (const tier which : all_tiers) shed_surplus(held, which);
}

pool_state::snapshot pool_state::read(tier which) {
  const guard held = enter();
  settle();
  return {counts(which), at(which).waits};
}

}  // namespace weft::detail
