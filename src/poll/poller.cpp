// The epoll sets. The poller's own two descriptors are edge-triggered, so they need never be read.
#include "poll/poller.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "os/log.hpp"
#include "poll/descriptor.hpp"

namespace weft::poll {
namespace {

// No record has this index.
constexpr std::uint64_t own_key = ~std::uint64_t{0};

// The lead settles where nine wake-ups in ten are in time (sleeplate). It is never more than a quarter of the sleep.
constexpr os::nanos lead_step = 500;
constexpr os::nanos steps_when_late = 9;
constexpr os::nanos longest_lead = 60 * os::microsecond;
constexpr os::nanos sleep_per_lead = 4;

int required(int outcome, const char* call) noexcept {
  if (outcome < 0) {
    (os::message{} << call << " failed on one of the scheduler's own descriptors: " << os::error_text(errno)
                   << "; leave them open")
        .abort();
  }
  return outcome;
}

// Returns whether one of the events was the poller's own.
bool take_events(int set, detail::thread_state& thread, detail::wake_list& woken, int timeout) noexcept {
  const os::errno_keeper keeper;
  // This may be on a small goroutine stack.
  std::array<epoll_event, 128> events;
  std::optional<detail::sleeping> sleeps;
  if (timeout != 0) sleeps.emplace(thread);
  const int count = epoll_wait(set, events.data(), events.size(), timeout);
  sleeps.reset();
  if (count < 0 && errno != EINTR) required(count, "epoll_wait");
  bool own_event = false;
  for (const epoll_event& event : std::span{events}.first(static_cast<std::size_t>(std::max(count, 0)))) {
    if (event.data.u64 == own_key) {
      own_event = true;
    } else {
      deliver(thread, event.data.u64, event.events, woken);
    }
  }
  return own_event;
}

}  // namespace

int poller::open(std::uint32_t processors) noexcept {
  const os::errno_keeper keeper;
  epoll_event interest{.events = EPOLLIN | EPOLLET, .data = {.u64 = own_key}};
  const auto joins = [&](int own) { return own >= 0 && epoll_ctl(sets_[0], EPOLL_CTL_ADD, own, &interest) == 0; };
  const std::uint32_t wanted = std::clamp(processors / processors_per_set, 1U, most_sets);
  while (set_count_ != wanted && (sets_[set_count_] = epoll_create1(EPOLL_CLOEXEC)) >= 0) ++set_count_;
  if (set_count_ == wanted && joins(interrupter_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) &&
      joins(timer_ = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK))) {
    return 0;
  }
  const int error = errno;
  for (const int own : sets()) close(own);
  for (const int own : {interrupter_, timer_}) close(own);
  return error;
}

void poller::take_over(const poller& opened) noexcept {
  sets_ = opened.sets_;
  set_count_ = opened.set_count_;
  interrupter_ = opened.interrupter_;
  timer_ = opened.timer_;
}

int poller::control(int operation, const descriptor& record) const noexcept {
  const os::errno_keeper keeper;
  epoll_event interest{.events = EPOLLIN | EPOLLRDHUP | EPOLLPRI | EPOLLET, .data = {.u64 = record.key()}};
  if (record.watches_writes) interest.events |= EPOLLOUT;
  const int set = sets_[static_cast<std::uint32_t>(record.number) % set_count_];
  return epoll_ctl(set, operation, record.number, &interest) == 0 ? 0 : errno;
}

bool poller::collect(detail::thread_state& thread, detail::wake_list& woken) const noexcept {
  return std::ranges::count_if(sets(), [&](int set) { return take_events(set, thread, woken, 0); }) != 0;
}

bool poller::collect_share(detail::thread_state& thread, detail::wake_list& woken,
                           std::uint32_t processor) const noexcept {
  return take_events(sets_[processor % set_count_], thread, woken, 0);
}

// A set that held the others would have its lock taken for each of their events, even while nobody waits.
void poller::await_events(detail::thread_state& thread, detail::wake_list& woken) const noexcept {
  if (!is_divided()) return static_cast<void>(take_events(sets_[0], thread, woken, -1));
  const os::errno_keeper keeper;
  std::array<pollfd, most_sets> asked{};
  std::ranges::transform(sets(), asked.begin(), [](int set) { return pollfd{set, POLLIN, 0}; });
  std::optional<detail::sleeping> sleeps{std::in_place, thread};
  const int count = ::poll(asked.data(), set_count_, -1);
  sleeps.reset();
  // The program has lowered RLIMIT_NOFILE below the number of sets, which poll() then refuses.
  if (count < 0 && errno == EINVAL) {
    take_events(sets_[0], thread, woken, 1);
    return static_cast<void>(collect(thread, woken));
  }
  if (count < 0 && errno != EINTR) required(count, "poll");
  for (const pollfd& each : std::span{asked}.first(set_count_)) {
    if (each.revents != 0) take_events(each.fd, thread, woken, 0);
  }
}

// Relaxed, for rings_at_ and lead_: they only decide how early it wakes.
os::nanos poller::wait(detail::thread_state& thread, detail::wake_list& woken, os::nanos deadline,
                       os::nanos now) noexcept {
  const os::nanos lead = lead_.load(std::memory_order_relaxed);
  if (std::exchange(rang_early_, false) && deadline - now <= lead) {
    while (!collect(thread, woken) && woken.empty() && os::now() < deadline) os::relax_cpu();
    return os::now();
  }
  wake_by(deadline);
  const os::nanos rings_at = rings_at_.load(std::memory_order_relaxed);
  await_events(thread, woken);
  const os::nanos woke_at = os::now();
  if (now < rings_at && rings_at <= woke_at && os::spinning_pays()) {
    const os::nanos change = woke_at - rings_at > lead ? steps_when_late * lead_step : -lead_step;
    lead_.store(std::clamp<os::nanos>(lead + change, 0, longest_lead), std::memory_order_relaxed);
  }
  return woke_at;
}

void poller::interrupt() const noexcept { required(eventfd_write(interrupter_, 1), "write"); }

void poller::wake_by(os::nanos deadline) noexcept {
  // Relaxed: the caller's fence orders it against the watcher's look at the timers.
  if (deadline >= alarm_.load(std::memory_order_relaxed)) return;
  const os::locked guard{alarm_lock_};
  if (deadline >= alarm_.load(std::memory_order_relaxed)) return;
  alarm_.store(deadline, std::memory_order_relaxed);
  const os::nanos lead = std::min(lead_.load(std::memory_order_relaxed), (deadline - os::now()) / sleep_per_lead);
  // A time of zero would disarm it.
  const os::nanos early = std::max<os::nanos>(deadline - std::max<os::nanos>(lead, 0), 1);
  // An alarm that is to ring sooner, or has rung, serves.
  if (early >= rings_at_.load(std::memory_order_relaxed)) return;
  rings_at_.store(early, std::memory_order_relaxed);
  const itimerspec setting{.it_interval = {}, .it_value = os::to_timespec(early)};
  required(timerfd_settime(timer_, TFD_TIMER_ABSTIME, &setting, nullptr), "timerfd_settime");
}

void poller::forget_past_alarm(os::nanos now) noexcept {
  if (rings_at_.load(std::memory_order_relaxed) > now) return;
  const os::locked guard{alarm_lock_};
  rang_early_ = alarm_.load(std::memory_order_relaxed) > now;
  rings_at_.store(os::never, std::memory_order_relaxed);
  alarm_.store(os::never, std::memory_order_relaxed);
}

}  // namespace weft::poll
