// The parts of a channel that do not depend on the type of its values.
#include <weft/detail/channel_core.hpp>

#include "sched/park.hpp"

namespace weft::detail {

void channel_base::destroy() noexcept {
  {
    const scope entered{call::stays};
    const holding guard{entered.thread(), lock};
    abandoned = true;
    if (!is_garbage()) return;
  }
  free();
}

void channel_base::close() {
  race::release(&senders);
  {
    const scope entered{call::stays};
    waking_guard guard{entered.thread(), lock};
    // First, or a peek could find neither a waiting partner nor the end.
    const bool was_closed = closed;
    closed = true;
    guard.woken.add_all(receivers);
    while (waiter* const sender = senders.take()) {
      sender->succeeded = false;
      guard.woken.add(*sender);
    }
    if (!was_closed) return;
  }
  throw closed_channel_error{"weft: close of a closed channel"};
}

bool channel_base::is_closed() noexcept {
  {
    const scope entered{call::stays};
    const holding guard{entered.thread(), lock};
    if (!closed) return false;
  }
  race::acquire(&senders);
  return true;
}

void wait_forever(wait_reason reason) noexcept {
  scope entered{call::may_wait};
  sched::machine& m = sched::machine::of(entered.thread());
  sched::mark_waiting(m, m.running(), reason);
  entered.switch_away(sched::park(m));
  fatal("a goroutine that waits for ever was woken");
}

}  // namespace weft::detail
