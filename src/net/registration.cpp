// The move between groups, and the question to the kernel.
#include "net/registration.hpp"

#include <poll.h>

#include "os/log.hpp"

namespace weft::net {

using detail::direction;

void watch_in_own_group(detail::thread_state& thread, poll::descriptor& record) noexcept {
  if (!is_watched_by_other_group(thread, record)) return;
  sched::processor_group& group = sched::machine::of(thread).group();
  poll::descriptors.move(thread, record, group.poller);
  sched::recheck(group);
}

result<bool> is_ready_now(int number, direction way) noexcept {
  const os::errno_keeper keeper;
  pollfd question{.fd = number, .events = way == direction::read ? short{POLLIN} : short{POLLOUT}, .revents = 0};
  while (::poll(&question, 1, 0) < 0) {
    if (errno != EINTR) return detail::system_failure(errno);
  }
  if (number < 0 || (question.revents & POLLNVAL) != 0) return detail::system_failure(EBADF);
  return question.revents != 0;
}

bool is_readable_now(poll::descriptor* record) noexcept {
  const detail::pin pinned{record};
  return pinned.number() < 0 || is_ready_now(pinned.number(), direction::read).value_or(true);
}

}  // namespace weft::net
