// An io_uring instance, for the programs that measure it apart from weft::file.
#pragma once

#include <liburing.h>

#include <concepts>
#include <system_error>

namespace bench {

class ring {
 public:
  ring(unsigned entries, unsigned flags) { require(io_uring_queue_init(entries, &ring_, flags)); }
  ring(const ring&) = delete;
  ring& operator=(const ring&) = delete;
  ~ring() { io_uring_queue_exit(&ring_); }

  void signal_on(int eventfd) { require(io_uring_register_eventfd(&ring_, eventfd)); }

  // Queues the operation that `prepare` describes. Its completion names `owner`.
  void add(void* owner, std::invocable<io_uring_sqe*> auto prepare) {
    if (io_uring_sq_space_left(&ring_) == 0) submit();
    io_uring_sqe* const entry = io_uring_get_sqe(&ring_);
    prepare(entry);
    io_uring_sqe_set_data(entry, owner);
  }

  void submit(unsigned completions_to_await = 0) { require(io_uring_submit_and_wait(&ring_, completions_to_await)); }

  // Calls `handle(owner, outcome)` for each completion that is there.
  void reap(std::invocable<void*, int> auto handle) {
    for (io_uring_cqe* done = nullptr; io_uring_cq_ready(&ring_) != 0; io_uring_cqe_seen(&ring_, done)) {
      require(io_uring_peek_cqe(&ring_, &done));
      handle(io_uring_cqe_get_data(done), done->res);
    }
  }

 private:
  static void require(int outcome) {
    if (outcome < 0 && outcome != -EINTR) throw std::system_error{-outcome, std::generic_category(), "io_uring"};
  }

  io_uring ring_{};
};

}  // namespace bench
