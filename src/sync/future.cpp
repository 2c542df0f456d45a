// Waiting for a goroutine's result, and the calls that the main thread makes meanwhile.
#include <weft/future.hpp>

#include <unistd.h>

#include <weft/chan.hpp>
#include <weft/thread.hpp>

namespace weft::detail {
namespace {

struct errand {
  void (*function)(void*) noexcept;
  void* argument;
  chan<bool> finished{1};
};

// Never destroyed: goroutines may still use it during exit.
const chan<errand>& errands() {
  static const auto* const channel = new chan<errand>;
  return *channel;
}

bool is_main_thread() noexcept { return goroutine_id() == 0 && gettid() == getpid(); }

}  // namespace

void event::set() noexcept {
  race::release(this);
  const scope entered{call::stays};
  waking_guard guard{entered.thread(), lock_};
  set_.store(true, std::memory_order_release);  // pairs with is_set()
  guard.woken.add_all(waiters_);
}

result<void> wait_for_result(event& done, const context& ctx) noexcept {
  if (!ctx.err() && done.is_set()) {
    static_cast<void>(scope{call::may_wait});  // it takes no lock, but gives way as any wait does
    return {};
  }
  event::occurrence finished{done};
  result<void> outcome = wait_for(finished, wait_reason::future, ctx);
  if (outcome) finished.conclude();
  return outcome;
}

void wait_for_run(event& done) {
  while (is_main_thread() && !done.is_set()) {
    std::optional<errand> next;
    receive_case<errand> asked{chan_access::core(errands())};
    event::occurrence finished{done};
    asked.prepare(next);
    std::array<wait_case*, 2> cases{&asked, &finished};
    {
      scope entered{call::may_wait};
      selection{cases, wait_reason::future}.run(entered);
    }
    if (!next) return;
    asked.conclude();
    next->function(next->argument);
    next->finished.send(true);
  }
}

void call_on_main_thread(void (*function)(void*) noexcept, void* argument) {
  if (is_main_thread()) return function(argument);
  const errand asked{function, argument};
  errands().send(asked);
  asked.finished.recv();
}

}  // namespace weft::detail
