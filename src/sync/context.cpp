// The tree of contexts. Nothing here recurses, so a chain may be of any length.
//
// A cancel walks the whole subtree itself, even where another is at work, so that it can promise that all have ended.
// It holds a reference to the node that it is at, and through that to the ancestors.
#include <weft/context.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include <weft/goroutine.hpp>
#include <weft/timer.hpp>

#include "sched/simulation.hpp"
#include "sched/spawn.hpp"

namespace weft::detail {

// A context's stop source, made when a token is first asked for.
struct stop_state : counted {
  void destroy() noexcept { delete this; }

  // Returns when the callbacks have run, here or elsewhere.
  void stop() noexcept;

  std::stop_source source;
  std::atomic<bool> finished{false};
  func_timer at_deadline;
};

namespace {

// Whether the caller is inside a stop callback. Then it cannot wait for others' callbacks: they may be waiting for it.
bool& in_stop_callback() { return sched::extras_of(sched::caller()).in_stop_callback; }

}  // namespace

void stop_state::stop() noexcept {
  const bool nested = std::exchange(in_stop_callback(), true);
  // Release: pairs with the load below, and publishes the callbacks' effects.
  if (source.request_stop()) finished.store(true, std::memory_order_release);
  in_stop_callback() = nested;
  // cancel() may not park, so the thread waits. If that lasts, it loses its P like any other blocked thread.
  for (unsigned round = 0; !nested && !finished.load(std::memory_order_acquire); ++round) {
    sched::back_off_for_goroutine(round);
  }
}

context_node::context_node(context_node* parent, nanos deadline, const void* key) noexcept
    : deadline_(parent != nullptr ? std::min(deadline, parent->deadline_) : deadline), parent_(parent), key_(key) {}

context_node::~context_node() {
  race::acquire(stop_);
  if (const shared<stop_state> stop{stop_}) std::exchange(stop->at_deadline, {}).stop();
}

void context_node::link() noexcept {
  if (parent_ == nullptr) return;
  parent_->retain();
  race::release(&parent_);  // to a cancel that finds this node under the parent's lock
  const scope entered{call::stays};
  const holding guard{entered.thread(), parent_->lock_};
  // Relaxed: the lock orders it against end(), and nobody else knows this node yet.
  cause_.store(parent_->cause_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  next_sibling_ = std::exchange(parent_->first_child_, this);
  if (next_sibling_ != nullptr) next_sibling_->previous_sibling_ = this;
}

void context_node::destroy() noexcept {
  for (context_node* node = this; node != nullptr;) {
    context_node* const parent = node->parent_;
    if (parent != nullptr) {
      const scope entered{call::stays};
      const holding guard{entered.thread(), parent->lock_};
      context_node* const previous = node->previous_sibling_;
      (previous != nullptr ? previous->next_sibling_ : parent->first_child_) = node->next_sibling_;
      if (node->next_sibling_ != nullptr) node->next_sibling_->previous_sibling_ = previous;
    }
    delete node;
    node = parent != nullptr && parent->release() ? parent : nullptr;
  }
}

std::errc context_node::settle(std::errc cause) noexcept {
  std::errc earlier{};
  // Release: pairs with cause().
  return cause_.compare_exchange_strong(earlier, cause, std::memory_order_acq_rel) ? cause : earlier;
}

// Under the lock. Returns a child with a new reference, passing over those that are being destroyed.
context_node* context_node::first_alive(context_node* child) noexcept {
  while (child != nullptr && !child->retain_if_alive()) child = child->next_sibling_;
  return child;
}

context_node* context_node::child_after(const context_node* child) noexcept {
  const scope entered{call::stays};
  const holding guard{entered.thread(), lock_};
  return first_alive(child->next_sibling_);
}

context_node* context_node::end(stop_state*& to_stop) noexcept {
  race::release(this);
  // A deadline that has passed unnoticed came first.
  if (cause() == std::errc{}) static_cast<void>(settle(std::errc::operation_canceled));
  const scope entered{call::stays};
  waking_guard guard{entered.thread(), lock_};
  guard.woken.add_all(waiters_);
  to_stop = stop_;
  return first_alive(first_child_);
}

void context_node::cancel() noexcept {
  if (swept_.load(std::memory_order_acquire)) return;
  // Whoever sees the context end may drop the handle that this was called on.
  const auto kept = shared<context_node>::borrow(this);
  // Callbacks run last, so that they find the whole subtree ended.
  std::vector<shared<stop_state>> stops;
  shared<context_node> visited;  // empty at this node
  for (context_node* node = this;;) {
    stop_state* stop = nullptr;
    context_node* next = node->end(stop);
    if (stop != nullptr) {
      race::acquire(stop);
      stops.push_back(shared<stop_state>::borrow(stop));
    }
    for (; next == nullptr && node != this; node = node->parent_) next = node->parent_->child_after(node);
    if (next == nullptr) break;
    race::acquire(&next->parent_);
    visited = shared<context_node>{next};
    node = next;
  }
  for (const shared<stop_state>& each : stops) each->stop();
  // Release: pairs with the load above. A callback's cancel has not waited for the others' callbacks.
  if (stops.empty() || !in_stop_callback()) swept_.store(true, std::memory_order_release);
}

stop_state* context_node::current_stop() noexcept {
  stop_state* stop = nullptr;
  {
    const scope entered{call::stays};
    const holding guard{entered.thread(), lock_};
    stop = stop_;
  }
  race::acquire(stop);
  return stop;
}

std::stop_token context_node::stop_token() {
  if (current_stop() == nullptr) {
    shared<stop_state> made{new stop_state};
    if (deadline_ != never) made->at_deadline = call_at(deadline_, [made] { made->stop(); });
    race::release(made.get());
    {
      const scope entered{call::stays};
      const holding guard{entered.thread(), lock_};
      if (stop_ == nullptr) stop_ = made.leak();
    }
    if (made) std::exchange(made->at_deadline, {}).stop();
  }
  stop_state& stop = *current_stop();
  // A cancel that came before the state was there has not seen it.
  if (cause() != std::errc{} && !stop.source.stop_requested()) stop.stop();
  return stop.source.get_token();
}

std::error_code done_case::conclude() const noexcept {
  const std::errc cause = node_->cause();
  // Whoever has waited for a deadline should find the token stopped, which its own timer is about to do.
  if (const stop_state* const stop = cause == std::errc::timed_out ? node_->current_stop() : nullptr) {
    while (!stop->source.stop_requested()) {
      // A sleep would move a virtual clock past the deadline.
      os::is_time_virtual() ? yield() : weft::sleep_for(std::chrono::microseconds{10});
    }
  }
  return std::make_error_code(cause);
}

context derive(const context& parent, nanos deadline) {
  return context_access::adopt(new context_node{context_access::node(parent), deadline});
}

result<void> wait_for(wait_case& operation, wait_reason reason, const context& ctx, nanos deadline) noexcept {
  if (context_access::node(ctx) == nullptr && deadline == never && operation.lock != nullptr) {
    scope entered{call::may_wait};
    entered.switch_away(attempt_or_park(entered.thread(), operation, reason));
    return {};
  }
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  done_case done{ctx};
  done.looks_ready = false;
  time_case limit{deadline, false};
  limit.look();
  std::array<wait_case*, 3> cases{&operation};
  std::size_t count = 1;
  if (done.lock != nullptr) cases[count++] = &done;
  if (deadline != never) cases[count++] = &limit;
  const wait_case* chosen = nullptr;
  {
    scope entered{call::may_wait};
    chosen = &selection{{cases.data(), count}, reason}.run(entered);
  }
  if (chosen == &operation) return {};
  return std::unexpected{chosen == &done ? done.conclude() : std::make_error_code(std::errc::timed_out)};
}

}  // namespace weft::detail

namespace weft {

void context::cancel() const {
  if (!node_) detail::throw_usage_error("weft: the background context cannot be cancelled; use with_cancel");
  node_->cancel();
}

std::error_code context::wait() const noexcept {
  struct : detail::wait_case {
  } nothing;
  return detail::wait_for(nothing, detail::wait_reason::context, *this).error();
}

}  // namespace weft
