// Sampling, and choosing the Ps that rest. Relaxed accesses are under the group's lock, or are hints.
#include "preempt/governor.hpp"

#include <algorithm>
#include <array>
#include <concepts>
#include <utility>

#include "sched/resting.hpp"

namespace weft::preempt {
namespace {

using os::nanos;
using sched::machine;
using sched::processor;

constexpr nanos sample_length = 750 * os::microsecond;
// With more work than this for each call, a second core pays (a worker pool over one channel).
constexpr nanos fine_call = 300;

// How far a total has come since the last sample, which it then replaces.
template <std::semiregular Total>
Total since(Total& sampled, Total total) noexcept {
  return total - std::exchange(sampled, total);
}

}  // namespace

nanos governor::round(nanos now) noexcept {
  if (group_.procs() < 2 && !policy_.is_engaged()) return os::never;
  if (now - sampled_at_ >= sample_length) narrow_to(policy_.step(sample(now)));
  return policy_.is_engaged() ? sampled_at_ + os::millisecond : os::never;
}

void governor::rest() noexcept { narrow_to(policy_.step({})); }

work_sample governor::sample(nanos now) noexcept {
  work_sample sum{.length = now - sampled_at_, .procs = group_.procs()};
  bool all_fine = !group_.hurried.load(std::memory_order_relaxed) && group_.queues[priority::batch].empty();
  nanos spun = 0;
  const os::locked guard{group_.lock};
  for (processor* const p : group_.processors()) {
    const sched::tenure account = p->account.latest();
    const machine* const owner = account.owner;
    const sched::work_count done = since(p->sampled_work, account.work());
    const nanos busy = since(p->sampled_busy_time, account.busy_time(now));
    p->sampled_switches = done.switches;
    spun += static_cast<nanos>(since(p->sampled_spun, p->spun.read()));
    sum.calls += done.calls;
    sum.friction += done.friction;
    if (busy > sum.length / 10) ++sum.active;
    const bool computes = owner != nullptr && owner->runs_goroutine() && busy > sum.length / 2 &&
                          2 * fine_call * done.calls < busy && done.friction < busy / 100;
    all_fine = all_fine && !computes;
  }
  // Threads take turns when there are more Ps than CPUs, so then a silent one proves nothing.
  const auto cores = std::min(std::max(sum.active, 1U), os::usable_cpus());
  // Coarser calls still count if the Ps lose much of their time to each other, and for as long as fewer Ps do better
  // (a pipeline of unbuffered channels). The estimate of that loss is low.
  const auto work = static_cast<nanos>(sum.calls) * fine_call;
  const nanos explained = group_.is_narrowed() ? 2 * work : work + 3 * (sum.friction + spun);
  sum.fine_grained = (all_fine || sum.active > cores) && 2 * work >= sum.length && explained >= sum.length * cores;
  sampled_at_ = now;
  return sum;
}

void governor::narrow_to(std::uint32_t width) noexcept {
  // First, so that no P stops by a choice that was made for an earlier width.
  if (std::int64_t{width} + group_.idle() < group_.procs()) choose_resting(width);
  if (group_.width.load(std::memory_order_relaxed) != width) group_.width.store(width, std::memory_order_relaxed);
  if (!group_.is_too_wide()) return;
  for (const processor* const p : group_.processors()) {
    machine* const owner = p->owner.load(std::memory_order_relaxed);
    if (owner != nullptr && sched::must_rest(*p)) owner->ask(detail::request::slice_over);
  }
}

void governor::choose_resting(std::uint32_t width) noexcept {
  const os::locked guard{group_.lock};
  std::array<std::pair<std::uint64_t, processor*>, sched::most_procs> running;
  std::size_t count = 0;
  for (processor* const p : group_.processors()) {
    // One that seldom switches may not come to its scheduler soon, so those keep running.
    if (const machine* const owner = p->owner.load(std::memory_order_relaxed)) {
      running[count++] = {owner->runs_goroutine() ? p->sampled_switches : UINT64_MAX, p};
    } else {
      p->resting.store(true, std::memory_order_relaxed);
    }
  }
  std::ranges::sort(std::span{running}.first(count));
  for (std::size_t place = 0; place != count; ++place) {
    running[place].second->resting.store(place >= width, std::memory_order_relaxed);
  }
}

}  // namespace weft::preempt
