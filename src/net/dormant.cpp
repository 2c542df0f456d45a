// go_when_readable: a goroutine that waits for a descriptor before it has started, and so has no stack.
//
// It is reserved beforehand, since the poller wakes it where nothing can be allocated. Its waiter and its timer are on
// the heap, and share a claim. If it was woken only because the deadline moved or by a stale edge, it leaves a
// successor and ends.
#include <memory>

#include <weft/detail/pollable.hpp>
#include <weft/goroutine.hpp>

#include "net/poll_log.hpp"
#include "net/registration.hpp"
#include "sched/park.hpp"
#include "sched/spawn.hpp"
#include "sched/timers.hpp"

namespace weft::detail {
namespace {

using poll::descriptor;

// It holds a reference to the record.
class dormant_call {
 public:
  dormant_call(descriptor& record, std::uint32_t edges_seen, bool doubts_edges,
               std::move_only_function<void()> body) noexcept
      : record_(record),
        side_(record.side_for(direction::read)),
        edges_seen_(edges_seen),
        doubts_edges_(doubts_edges),
        body_(std::move(body)) {}

  // The goroutine takes `self` over.
  static void launch(std::unique_ptr<dormant_call> self) {
    goroutine& runner = goroutine::of_storage(reserve_goroutine(nullptr));
    dormant_call* const launched = self.release();
    race::release_afresh(&runner);
    const scope entered{call::stays};
    sched::machine& m = sched::machine::of(entered.thread());
    ::new (runner.storage.data()) dormant_call*(launched);
    runner.set_body(run);
    net::watch_in_own_group(m, launched->record_);
    sched::activate_uncounted(m, runner);
    sched::mark_waiting(m, runner, wait_reason::io);
    net::log_poll("wait read", launched->record_.number, runner.id);
    const bool waits = launched->enqueue(m, runner);
    launched->claim_.finish_joining();
    if (!waits) ready(m, runner);
  }

 private:
  // Under the record's lock.
  [[nodiscard]] bool is_due() const noexcept {
    return record_.closed || side_.edges != edges_seen_ || side_.is_past_deadline();
  }

  // False if it is due already.
  [[nodiscard]] bool enqueue(sched::machine& m, goroutine& runner) noexcept {
    waiter_.owner = &runner;
    {
      const holding guard{m, record_.lock};
      if (is_due() && claim_.win(&waiter_)) return false;
      waiter_.claim = &claim_;
      side_.edge_waiters.push_back(waiter_);
      limit_.deadline = side_.deadline;
    }
    if (limit_.deadline == never) return true;
    limit_.subject = &claim_;
    limit_.sleeper = &runner;
    limit_.fire = [](thread_state& /*thread*/, sched::timer& self, nanos /*now*/) noexcept {
      return static_cast<wait_claim*>(self.subject)->win(&self) ? self.sleeper : nullptr;
    };
    sched::arm(m, limit_, false);
    return true;
  }

  void forget_stale_edges() noexcept {
    const std::uint32_t edges = net::under_lock(record_, [this] { return side_.edges; });
    if (!net::is_readable_now(&record_)) net::under_lock(record_, [&] { edges_seen_ = edges; });
  }

  // Returns is_due(), and then has dropped the reference.
  [[nodiscard]] bool withdraw() noexcept {
    const scope entered{call::stays};
    sched::count_as_started(sched::machine::of(entered.thread()));
    // The poller or the timer may have started this goroutine while its launcher was still arming the timer.
    claim_.await_joined();
    sched::disarm(entered.thread(), limit_);
    {
      const holding guard{entered.thread(), record_.lock};
      if (claim_.winner() != &waiter_) side_.edge_waiters.withdraw(waiter_);
      if (!is_due()) return false;
    }
    poll::drop_reference(entered.thread(), record_);
    return true;
  }

  static void run(void* storage) {
    race::hide();
    dormant_call* const launched = *std::launder(static_cast<dormant_call**>(storage));
    race::show();
    const std::unique_ptr<dormant_call> self{launched};
    net::log_wake(direction::read, self->record_.number);
    if (self->doubts_edges_) self->forget_stale_edges();
    if (self->withdraw()) return self->body_();
    launch(
        std::make_unique<dormant_call>(self->record_, self->edges_seen_, self->doubts_edges_, std::move(self->body_)));
  }

  descriptor& record_;
  poll::side& side_;
  std::uint32_t edges_seen_;
  bool doubts_edges_;  // data was read ahead of its edge, which may still come
  std::move_only_function<void()> body_;
  waiter waiter_{};
  wait_claim claim_;
  sched::timer limit_;
};

}  // namespace

void go_when_readable(descriptor* record, std::move_only_function<void()> body) {
  if (record == nullptr) return go(std::move(body));
  std::uint32_t edges = 0;
  bool has_had_no_edge = false;
  const bool may_have_data = net::under_lock(*record, [&] {
    poll::side& side = record->side_for(direction::read);
    edges = side.edges;
    has_had_no_edge = std::exchange(side.edges_at_rest, edges) == edges;
    return side.ready || side.taken;
  });
  if (may_have_data && net::is_readable_now(record)) return go(std::move(body));
  auto waiting = std::make_unique<dormant_call>(*record, edges, has_had_no_edge, std::move(body));
  net::under_lock(*record, [record] { ++record->references; });
  dormant_call::launch(std::move(waiting));
}

}  // namespace weft::detail
