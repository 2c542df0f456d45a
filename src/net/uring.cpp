// The io_uring for reads that wait for a disk, and the choice between it and the hand-off.
//
// The kernel completes a request by interrupting the thread that submitted it, which can fail that thread's system
// call with EINTR, and cancels the request if the thread ends. So no worker touches the ring: a thread of its own opens
// it, submits and reaps. When idle it ends, and the descriptors and the kernel's helper threads go with it.
// Invariant: a request is answered exactly once, and only when the kernel does not have it.
#include "net/uring.hpp"

#ifdef WEFT_URING
#include <liburing.h>
#endif
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <span>
#include <utility>

#include <weft/goroutine.hpp>
#include <weft/semaphore.hpp>
#include <weft/thread.hpp>

#include "net/file_descriptor.hpp"
#include "os/clock.hpp"
#include "os/immortal.hpp"
#include "os/thread.hpp"

namespace weft::net {

#ifdef WEFT_URING
namespace {

constexpr unsigned ring_size = 256;
constexpr int idle_milliseconds = 100;
constexpr os::nanos pause_after_refusal = 10 * os::second;

struct request {
  // The request may be gone when this returns.
  void answer(int count) noexcept {
    outcome = count;
    answered.release();
  }

  int number;
  iovec space;
  off_t offset;
  int outcome = -1;
  semaphore answered{0};
};

using batch = std::array<request*, ring_size>;

// Used by one thread only. Once it has refused anything, it takes no more.
class ring {
 public:
  ring() noexcept : open_(io_uring_queue_init(ring_size, &ring_, 0) == 0), refuses_(!open_) {}
  ring(const ring&) = delete;
  ring& operator=(const ring&) = delete;
  ~ring() {
    if (open_) io_uring_queue_exit(&ring_);
  }

  void submit(std::span<request* const> requests) noexcept {
    std::size_t taken = 0;
    if (!refuses_ && !requests.empty()) {
      for (request* const each : requests) {
        io_uring_sqe* const entry = io_uring_get_sqe(&ring_);
        io_uring_prep_readv(entry, each->number, &each->space, 1, static_cast<std::uint64_t>(each->offset));
        io_uring_sqe_set_data(entry, each);
      }
      taken = static_cast<std::size_t>(std::max(io_uring_submit(&ring_), 0));
      in_kernel_ += taken;
      refuses_ = taken != requests.size();
    }
    for (request* const each : requests.subspan(taken)) each->answer(-1);
  }

  // Answers what has completed, and says whether anything had.
  bool reap() noexcept {
    const std::size_t before = in_kernel_;
    for (io_uring_cqe* done = nullptr; in_kernel_ != 0 && io_uring_peek_cqe(&ring_, &done) == 0; --in_kernel_) {
      static_cast<request*>(io_uring_cqe_get_data(done))->answer(done->res);
      io_uring_cqe_seen(&ring_, done);
    }
    return in_kernel_ != before;
  }

  // Waits for a completion or for the eventfd `bell`. False if neither came for a while.
  [[nodiscard]] bool wait(int bell) const noexcept {
    std::array watched{pollfd{bell, POLLIN, 0}, pollfd{open_ ? ring_.ring_fd : -1, POLLIN, 0}};
    const long ready = TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), idle_milliseconds));
    if (eventfd_t rings = 0; watched[0].revents != 0) eventfd_read(bell, &rings);
    return ready > 0;
  }

  [[nodiscard]] bool is_empty() const noexcept { return in_kernel_ == 0; }
  [[nodiscard]] bool refuses() const noexcept { return refuses_; }

 private:
  io_uring ring_{};
  const bool open_;
  bool refuses_;
  std::size_t in_kernel_ = 0;
};

// Carries requests to the ring's thread. Invariants: `lock_` guards the members, and `bell_` is open while that
// thread takes requests.
class ring_service {
 public:
  // False if the request will not be answered. At most ring_size may be unanswered.
  bool post(request& wanted) noexcept {
    const std::lock_guard guard{lock_};
    if (os::now() < refused_until_) return false;
    if (bell_ < 0 && !start()) {
      refused_until_ = os::now() + pause_after_refusal;
      return false;
    }
    posted_[count_++] = &wanted;
    if (std::exchange(asleep_, false)) eventfd_write(bell_, 1);
    return true;
  }

 private:
  bool start() noexcept {
    detail::file_descriptor bell{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    const auto body = [](void* self) -> void* {
      static_cast<ring_service*>(self)->serve();
      return nullptr;
    };
    if (bell.get() < 0 || os::start_thread(body, this) != 0) return false;
    bell_ = bell.release();
    return true;
  }

  void serve() noexcept {
    os::name_this_thread("weft-uring");
    ring reads;
    batch taken{};
    for (bool active = true;;) {
      active |= reads.reap();
      std::unique_lock guard{lock_};
      const std::size_t count = std::exchange(count_, 0);
      std::copy_n(posted_.begin(), count, taken.begin());
      if (reads.refuses()) refused_until_ = os::now() + pause_after_refusal;
      if (count == 0 && !active && reads.is_empty()) {
        close(std::exchange(bell_, -1));
        asleep_ = false;
        return;
      }
      asleep_ = count == 0;
      const int bell = bell_;
      guard.unlock();
      reads.submit({taken.data(), count});
      active = count != 0 || reads.wait(bell);
    }
  }

  std::mutex lock_;
  batch posted_{};
  std::size_t count_ = 0;
  int bell_ = -1;
  bool asleep_ = false;
  os::nanos refused_until_ = 0;
};

constinit os::immortal<ring_service> service;
constinit semaphore places_in_ring{ring_size};

}  // namespace

std::optional<std::size_t> read_by_ring(int number, iovec space, off_t offset) noexcept {
  if (!places_in_ring.try_acquire()) return std::nullopt;
  request wanted{.number = number, .space = space, .offset = offset};
  if (service.instance.post(wanted)) wanted.answered.acquire();
  places_in_ring.release();
  if (wanted.outcome < 0) return std::nullopt;
  return static_cast<std::size_t>(wanted.outcome);
}
#else
std::optional<std::size_t> read_by_ring(int /*number*/, iovec /*space*/, off_t /*offset*/) noexcept {
  return std::nullopt;
}
#endif

ssize_t read_uncached(int number, iovec space, off_t offset) noexcept {
  // With fewer at once, the way round through the ring's thread costs more than it saves.
  constexpr unsigned crowd = 24;
  // The disk's time for a longer read dwarfs a hand-off.
  constexpr std::size_t longest = std::size_t{64} << 10U;
  static constinit std::atomic<unsigned> under_way{0};

  // The ring does not lock the file's own position, and a plain thread has to block anyway.
  const bool suits_ring = ++under_way >= crowd && offset >= 0 && space.iov_len <= longest && goroutine_id() != 0;
  const std::optional<std::size_t> count = suits_ring ? read_by_ring(number, space, offset) : std::nullopt;
  const ssize_t outcome =
      count ? static_cast<ssize_t>(*count) : blocking([&] { return preadv2(number, &space, 1, offset, 0); });
  --under_way;
  return outcome;
}

}  // namespace weft::net
