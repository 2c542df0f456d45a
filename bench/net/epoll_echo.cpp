// The floor for `echo-server`: one thread, edge-triggered epoll, and no read that could only return EAGAIN.
#include <unistd.h>

#include <array>
#include <span>

#include "net/sockets.hpp"

namespace bench {
namespace {

struct connection {
  // Goes on until the socket would block. False once the connection is over.
  bool advance(bool hung_up) {
    for (bool drained = false;;) {
      while (!unsent.empty()) {
        const ssize_t sent = send(descriptor, unsent.data(), unsent.size(), MSG_NOSIGNAL);
        if (sent < 0) return errno == EAGAIN;
        unsent = unsent.subspan(static_cast<std::size_t>(sent));
      }
      if (drained) return true;
      const ssize_t count = recv(descriptor, buffer.data(), buffer.size(), 0);
      if (count <= 0) return count < 0 && errno == EAGAIN;
      unsent = std::span{buffer}.first(static_cast<std::size_t>(count));
      drained = unsent.size() < buffer.size() && !hung_up;
    }
  }

  int descriptor;
  std::span<char> unsent{};
  std::array<char, echo_buffer_size> buffer{};
};

void serve(std::uint16_t port) {
  const int listener = listen_and_announce(port);
  const int epoll = checked(epoll_create1(0), "epoll_create1");
  watch(epoll, listener, EPOLLIN, nullptr);
  for (std::array<epoll_event, 256> events;;) {
    const int count = epoll_wait(epoll, events.data(), events.size(), -1);
    if (count < 0 && errno == EINTR) continue;
    for (const epoll_event& event : std::span{events}.first(static_cast<std::size_t>(checked(count, "epoll_wait")))) {
      auto* const ready = static_cast<connection*>(event.data.ptr);
      if (ready == nullptr) {
        const int accepted = checked(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK), "accept4");
        watch(epoll, accepted, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, new connection{accepted});
      } else if (!ready->advance((event.events & EPOLLRDHUP) != 0)) {
        close(ready->descriptor);
        delete ready;
      }
    }
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_command({argv, argv + argc}, {}, nullptr, bench::serve); }
