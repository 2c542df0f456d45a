// The wait group.
#include <weft/wait_group.hpp>

#include <weft/detail/waitable.hpp>

namespace weft {

void wait_group::change(std::int64_t difference) {
  if (difference < 0) detail::race::release(this);
  {
    const detail::scope entered{detail::call::stays};
    detail::waking_guard guard{entered.thread(), guard_};
    if (std::int64_t count = 0; !__builtin_add_overflow(count_, difference, &count) && count >= 0) [[likely]] {
      count_ = count;
      if (count == 0) guard.woken.add_all(waiters_);
      return;
    }
  }
  detail::throw_usage_error(difference < 0 ? "weft: wait_group::done was called more often than add allowed for"
                                           : "weft: a wait_group's counter would overflow");
}

result<void> wait_group::wait(const context& ctx) noexcept {
  detail::guarded_case zero{guard_, waiters_, [this] { return count_ == 0; }, [] {}};
  result<void> outcome = detail::wait_for(zero, detail::wait_reason::wait_group, ctx);
  if (outcome) detail::race::acquire(this);
  return outcome;
}

}  // namespace weft
