// The bare system calls that the load client and the hand-written servers share. All is on 127.0.0.1.
#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <cerrno>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <system_error>

#include "common/command_line.hpp"

namespace bench {

template <std::signed_integral Number>
Number checked(Number outcome, const char* call) {
  if (outcome < 0) throw std::system_error{errno, std::generic_category(), call};
  return outcome;
}

inline sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
}

// With TCP_NODELAY, which accepted connections inherit.
inline int tcp_socket() {
  const int made = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  const int on = 1;
  checked(setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  return made;
}

// It is reset when it closes, which leaves no socket in TIME_WAIT for the next run.
inline int connect_to(std::uint16_t port) {
  const int made = tcp_socket();
  const sockaddr_in address = loopback(port);
  const linger reset{.l_onoff = 1, .l_linger = 0};
  checked(setsockopt(made, SOL_SOCKET, SO_LINGER, &reset, sizeof reset), "setsockopt");
  checked(connect(made, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  return made;
}

inline int listen_and_announce(std::string_view name, std::uint16_t port) {
  const int listener = tcp_socket();
  sockaddr_in address = loopback(port);
  socklen_t size = sizeof address;
  checked(bind(listener, reinterpret_cast<sockaddr*>(&address), size), "bind");
  checked(listen(listener, SOMAXCONN), "listen");
  checked(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  announce_server(name, ntohs(address.sin_port));
  return listener;
}

inline void watch(int epoll, int descriptor, std::uint32_t events, void* owner) {
  epoll_event interest{.events = events, .data = {.ptr = owner}};
  checked(epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &interest), "epoll_ctl");
}

}  // namespace bench
