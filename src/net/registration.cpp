// The debug log, and the question to the kernel.
#include "net/registration.hpp"

#include <poll.h>

#include <weft/goroutine.hpp>

#include "os/log.hpp"

namespace weft::net {

using detail::direction;

void log_poll(std::string_view event, int number, std::uint64_t goroutine) noexcept {
  if (const detail::race::hidden hidden; !sched::group.poller.logs()) return;
  (os::message{} << "netpoll: " << event << " fd " << number << " goroutine " << goroutine).print();
}

void log_poll(std::string_view event, int number) noexcept { log_poll(event, number, goroutine_id()); }

void log_wait(direction way, int number) noexcept {
  log_poll(way == direction::read ? "wait read" : "wait write", number);
}

void log_wake(direction way, int number) noexcept {
  log_poll(way == direction::read ? "wake read" : "wake write", number);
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
