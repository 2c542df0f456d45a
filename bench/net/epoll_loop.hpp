// The floor for a server: one thread, edge-triggered epoll, and no read that could only return EAGAIN.
#pragma once

#include <unistd.h>

#include <array>
#include <span>

#include "net/sockets.hpp"

namespace bench {

// Each connection has a Protocol, which is called with the bytes of each read and returns those to send.
template <class Protocol>
struct bare_connection {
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
      const std::span<const char> received{buffer.data(), static_cast<std::size_t>(count)};
      unsent = reply_to(received);
      drained = received.size() < buffer.size() && !hung_up;
    }
  }

  int descriptor;
  Protocol reply_to{};
  std::span<const char> unsent{};
  std::array<char, echo_buffer_size> buffer{};
};

template <std::invocable<std::span<const char>> Protocol>
void serve_with_epoll(int listener) {
  using connection = bare_connection<Protocol>;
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

}  // namespace bench
