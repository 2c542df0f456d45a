// Printing the lines of netpolldebug. It allocates nothing, so it may be done inside a scope.
#include "net/poll_log.hpp"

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

}  // namespace weft::net
