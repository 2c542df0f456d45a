// Sleeping, the channel behind timers and tickers, and delayed calls.
#include <weft/timer.hpp>

#include <algorithm>
#include <array>

#include "sched/lifetime.hpp"
#include "sched/park.hpp"
#include "sched/spawn.hpp"
#include "sched/timers.hpp"
#include "sync/timer_kinds.hpp"

namespace weft::detail {
namespace {

using sched::machine;

// Lock order: control_, then the wheel, then the channel.
class clock_core final : public channel_core<time_point> {
 public:
  clock_core() noexcept : channel_core(1, &unread_) {
    timer_.fire = send_time;
    timer_.subject = this;
  }

  // A deadline of `never` only cancels.
  bool schedule(nanos deadline, nanos period) noexcept {
    race::release(&senders);
    const scope entered{call::stays};
    machine& m = machine::of(entered.thread());
    if (!m.runs_goroutine()) sched::ensure_started();
    const os::locked guard{control_};
    bool pending = sched::disarm(m, timer_);
    {
      const holding channel{m, lock};
      if (size != 0) {
        drop_oldest();
        pending = true;
      }
    }
    period_ = period;
    timer_.deadline = deadline;
    if (deadline != never) sched::arm(m, timer_, false);
    return pending;
  }

  void free() noexcept override {
    sched::disarm(scope{call::stays}.thread(), timer_);
    delete this;
  }

  [[nodiscard]] static bool is_unread(thread_state& thread, sched::timer& pending) noexcept {
    if (pending.fire != send_time) return false;
    auto& core = *static_cast<clock_core*>(pending.subject);
    const holding guard{thread, core.lock};
    return core.size != 0;
  }

 private:
  static goroutine* send_time(thread_state& thread, sched::timer& self, nanos now) noexcept {
    auto& core = *static_cast<clock_core*>(self.subject);
    time_point time{std::chrono::nanoseconds{self.deadline}};
    if (core.period_ != 0) {
      const nanos last_missed = now - (now - self.deadline) % core.period_;
      self.deadline = std::min(saturating_add(last_missed, core.period_), far_off);
    }
    wake_list woken;
    const holding guard{thread, core.lock};
    static_cast<void>(core.offer(time, woken));
    return woken.pop();
  }

  time_point unread_;
  os::lock control_;  // lets one caller at a time change the timer
  nanos period_ = 0;
  sched::timer timer_;
};

clock_core& core_of(const recv_chan<time_point>& channel) {
  if (!channel) throw_usage_error("weft: this timer or ticker was moved from");
  return static_cast<clock_core&>(*chan_access::core(channel));
}

goroutine* wake_sleeper(thread_state& /*thread*/, sched::timer& self, nanos /*now*/) noexcept { return self.sleeper; }

goroutine* start_sleeper(thread_state& thread, sched::timer& self, nanos /*now*/) noexcept {
  sched::activate(machine::of(thread), *self.sleeper);
  return self.sleeper;
}

delayed_call*& call_in(void* storage) noexcept { return *static_cast<delayed_call**>(storage); }

}  // namespace

bool is_unread_ticker(thread_state& thread, sched::timer& pending) noexcept {
  return clock_core::is_unread(thread, pending);
}

delayed_call* delayed_call_of(sched::timer& any) noexcept {
  const race::hidden hidden;
  return any.fire == start_sleeper ? static_cast<delayed_call*>(any.subject) : nullptr;
}

void sleep_until(nanos deadline) noexcept {
  scope entered{call::may_wait};
  if (deadline == 0) return;
  machine& m = machine::of(entered.thread());
  sched::mark_waiting(m, m.running(), wait_reason::sleep);
  if (!m.runs_goroutine()) {
    sched::block_thread(m, std::min(deadline, far_off));
    return;
  }
  sched::timer alarm;
  alarm.deadline = std::min(deadline, far_off);
  alarm.fire = wake_sleeper;
  alarm.sleeper = &m.running();
  sched::arm(m, alarm, true);
  entered.switch_away(sched::park(m));
}

result<void> sleep_until(const context& ctx, nanos deadline) noexcept {
  time_case alarm{deadline, false};
  return wait_for(alarm, wait_reason::sleep, ctx);
}

clock_channel::clock_channel() : channel_(chan_access::adopt<time_point>(new clock_core)) {}

bool clock_channel::schedule(nanos deadline, nanos period) const {
  return core_of(channel_).schedule(std::min(deadline, far_off), period);
}

bool clock_channel::cancel() const { return core_of(channel_).schedule(never, 0); }

// The goroutine is reserved now, since the timer may fire where nothing can be allocated. It holds a reference.
void delayed_call::schedule(nanos deadline) {
  goroutine& runner = goroutine::of_storage(reserve_goroutine(nullptr));
  retain();
  race::release_afresh(&runner);
  const scope entered{call::stays};
  call_in(runner.storage.data()) = this;
  runner.set_body([](void* storage) {
    race::hide();
    const shared<delayed_call> self{call_in(storage)};
    race::show();
    self->invoke();
    self->drop_callable();
  });
  auto& start = *::new (&timer_) sched::timer;
  start.deadline = std::min(deadline, far_off);
  start.fire = start_sleeper;
  start.subject = this;
  start.sleeper = &runner;
  sched::arm(machine::of(entered.thread()), start, false);
}

bool delayed_call::stop() noexcept {
  const bool was_pending = sched::disarm(scope{call::stays}.thread(), sched::timer::in(timer_));
  if (was_pending) drop();
  return was_pending;
}

void delayed_call::drop() noexcept {
  discard_goroutine(sched::timer::in(timer_).sleeper->storage.data());
  const shared<delayed_call> runners_reference{this};
  drop_callable();
}

}  // namespace weft::detail
