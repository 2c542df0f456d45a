// `echo-server` as a bare io_uring loop: each connection has one receive or one send in flight.
#include <unistd.h>

#include <array>
#include <span>

#include "net/ring.hpp"
#include "net/sockets.hpp"

namespace bench {
namespace {

struct connection {
  void submit_next(ring& queue) {
    queue.add(this, [this](io_uring_sqe* entry) {
      if (unsent.empty()) return io_uring_prep_recv(entry, descriptor, buffer.data(), buffer.size(), 0);
      io_uring_prep_send(entry, descriptor, unsent.data(), unsent.size(), MSG_NOSIGNAL);
    });
  }

  void complete(std::size_t count) { unsent = unsent.empty() ? std::span{buffer}.first(count) : unsent.subspan(count); }

  int descriptor;
  std::span<char> unsent{};
  std::array<char, echo_buffer_size> buffer{};
};

void serve(std::uint16_t port) {
  ring queue{4096, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN};
  const int listener = listen_and_announce("echo-server", port);
  const auto accept_next = [&] {
    queue.add(nullptr, [=](io_uring_sqe* entry) { io_uring_prep_accept(entry, listener, nullptr, nullptr, 0); });
  };
  accept_next();
  for (;;) {
    queue.submit(1);
    queue.reap([&](void* owner, int outcome) {
      auto* const ready = static_cast<connection*>(owner);
      if (ready == nullptr) {
        if (outcome < 0) throw std::system_error{-outcome, std::generic_category(), "accept"};
        (new connection{outcome})->submit_next(queue);
        accept_next();
      } else if (outcome > 0) {
        ready->complete(static_cast<std::size_t>(outcome));
        ready->submit_next(queue);
      } else {
        close(ready->descriptor);
        delete ready;
      }
    });
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_command({argv, argv + argc}, {}, nullptr, {{"echo-server", bench::serve}});
}
