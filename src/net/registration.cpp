// The debug log, the move between groups, and the question to the kernel.
#include "net/registration.hpp"

#include <poll.h>

#include <weft/goroutine.hpp>

#include "os/log.hpp"

namespace weft::net {

using detail::direction;

void log_poll(std::string_view event, int number, std::uint64_t goroutine) noexcept {
  if (const detail::race::hidden hidden; !logs_polls()) return;
  (os::message{} << "netpoll: " << event << " fd " << number << " goroutine " << goroutine).print();
}

void log_poll(std::string_view event, int number) noexcept { log_poll(event, number, goroutine_id()); }

void log_wait(direction way, int number) noexcept {
  log_poll(way == direction::read ? "wait read" : "wait write", number);
}

void log_wake(direction way, int number) noexcept {
  log_poll(way == direction::read ? "wake read" : "wake write", number);
}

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

}  // namespace weft::net
