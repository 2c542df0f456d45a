// The epoll set. Its own two descriptors are edge-triggered, so they need never be read.
#include "poll/poller.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>

#include "os/log.hpp"

namespace weft::poll {
namespace {

int required(int outcome, const char* call) noexcept {
  if (outcome < 0) {
    (os::message{} << call << " failed on one of the scheduler's three descriptors: " << os::error_text(errno)
                   << "; leave them open, and leave room for them under `ulimit -n`")
        .abort();
  }
  return outcome;
}

}  // namespace

void poller::open() noexcept {
  epoll_ = required(epoll_create1(EPOLL_CLOEXEC), "epoll_create1");
  interrupter_ = required(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd");
  timer_ = required(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd_create");
  for (const int own : {interrupter_, timer_}) {
    epoll_event interest{.events = EPOLLIN | EPOLLET, .data = {}};
    required(epoll_ctl(epoll_, EPOLL_CTL_ADD, own, &interest), "epoll_ctl");
  }
}

bool poller::collect(detail::thread_state& /*thread*/, detail::wake_list& /*woken*/, bool block) noexcept {
  const os::errno_keeper keeper;
  std::array<epoll_event, 2> events;
  const int count = epoll_wait(epoll_, events.data(), events.size(), block ? -1 : 0);
  if (count < 0 && errno != EINTR) required(count, "epoll_wait");
  return count > 0;
}

void poller::interrupt() const noexcept { required(eventfd_write(interrupter_, 1), "write"); }

void poller::wake_by(os::nanos deadline) noexcept {
  // Relaxed: the caller's fence orders it against the watcher's look at the timers.
  if (deadline >= alarm_.load(std::memory_order_relaxed)) return;
  const os::locked guard{alarm_lock_};
  if (deadline >= alarm_.load(std::memory_order_relaxed)) return;
  alarm_.store(deadline, std::memory_order_relaxed);
  // A time of zero would disarm it.
  const itimerspec setting{.it_interval = {}, .it_value = os::to_timespec(std::max<os::nanos>(deadline, 1))};
  required(timerfd_settime(timer_, TFD_TIMER_ABSTIME, &setting, nullptr), "timerfd_settime");
}

void poller::forget_past_alarm(os::nanos now) noexcept {
  if (alarm_.load(std::memory_order_relaxed) > now) return;
  const os::locked guard{alarm_lock_};
  alarm_.store(os::never, std::memory_order_relaxed);
}

}  // namespace weft::poll
