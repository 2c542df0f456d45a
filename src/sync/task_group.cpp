// The task group. guard_ guards the counts, the error and both queues.
#include <weft/task_group.hpp>

#include <weft/detail/waitable.hpp>

#include "sched/census.hpp"
#include "sched/lifetime.hpp"

namespace weft {

using detail::call;
using detail::scope;

task_group::task_group(const weft::context& parent) : context_(with_cancel(parent)) {}

task_group::~task_group() {
  // Once exit has begun, the tasks will never end.
  if (sched::exiting.load(std::memory_order_relaxed) && goroutine_id() == 0) return;
  if (std::uncaught_exceptions() > exceptions_at_start_) context_.cancel();
  static_cast<void>(await_tasks({}));
  try {
    if (const std::exception_ptr error = take_error()) std::rethrow_exception(error);
  } catch (...) {
    os::message text;
    sched::describe_current_exception(text << "a task_group was destroyed with an error that nobody collected: ")
        .print();
  }
}

result<void> task_group::enter(const weft::context& ctx) noexcept {
  if (const std::error_code ended = ctx.err()) return std::unexpected{ended};
  {
    // With no limit, go() never waits, and so must not move its caller.
    const scope entered{call::stays};
    const detail::holding guard{entered.thread(), guard_};
    if (limit_ == INT64_MAX) {
      ++running_;
      return {};
    }
  }
  detail::guarded_case place{guard_, starters_, [this] { return running_ < limit_; }, [this] { ++running_; }};
  result<void> outcome = detail::wait_for(place, detail::wait_reason::semaphore, ctx);
  if (outcome) detail::race::acquire(this);
  return outcome;
}

void task_group::admit(detail::wake_list& woken) noexcept {
  for (; running_ < limit_; ++running_) {
    detail::waiter* const starter = starters_.take();
    if (starter == nullptr) break;
    woken.add(*starter);
  }
  if (running_ == 0) woken.add_all(waiters_);
}

void task_group::leave() noexcept {
  detail::race::release(this);
  const scope entered{call::stays};
  detail::waking_guard guard{entered.thread(), guard_};
  --running_;
  admit(guard.woken);
}

void task_group::change_limit(std::int64_t limit) {
  if (limit == 0) detail::throw_usage_error(limit_complaint);
  const scope entered{call::stays};
  detail::waking_guard guard{entered.thread(), guard_};
  limit_ = limit;
  admit(guard.woken);
}

void task_group::fail(std::exception_ptr error) noexcept {
  {
    const scope entered{call::stays};
    const detail::holding guard{entered.thread(), guard_};
    if (error_) return;
    error_.swap(error);
  }
  context_.cancel();
}

std::exception_ptr task_group::take_error() noexcept {
  std::exception_ptr taken;
  const scope entered{call::stays};
  const detail::holding guard{entered.thread(), guard_};
  taken.swap(error_);
  return taken;
}

result<void> task_group::await_tasks(const weft::context& ctx) noexcept {
  detail::guarded_case none{guard_, waiters_, [this] { return running_ == 0; }, [] {}};
  result<void> outcome = detail::wait_for(none, detail::wait_reason::wait_group, ctx);
  if (outcome) detail::race::acquire(this);
  return outcome;
}

result<void> task_group::wait(const weft::context& ctx) {
  result<void> outcome = await_tasks(ctx);
  if (const std::exception_ptr error = outcome ? take_error() : nullptr) std::rethrow_exception(error);
  return outcome;
}

}  // namespace weft
