// The linker sends the runtime's system calls and allocations here. A futex orders no memory, which is less than
// Linux gives; the calls on an epoll set are full fences, which the poller relies on.
#include "kernel.hpp"

#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstring>
#include <memory>
#include <utility>

#include "checker.hpp"
#include "os/clock.hpp"

namespace weft::models::kernel {
namespace {

using os::nanos;
using os::never;

constexpr std::size_t alignment = 64;
// A longer sleep counts as endless.
constexpr nanos horizon = 20 * os::millisecond;

struct thread_status {
  const void* sleeps_on = nullptr;
  nanos deadline = never;
  bool parked = false;
  bool timed_out = false;
  bool awaits_flag = false;
  bool gone = false;
};

// One number stands for a set and for its two descriptors.
struct epoll_set {
  epoll_data_t own_key{};
  nanos alarm = never;
  bool has_event = false;
};

struct state {
  std::array<thread_status, most_threads> threads;
  std::array<epoll_set, 2> sets;
  unsigned thread_count = 0;
  int set_count = 0;
  int tasks = 0;
  nanos time = os::second;
  nanos tick = 0;  // how long a look at the clock takes
  std::size_t allocated = 0;
  bool computing = false;
  bool halted = false;
} machine;

// Mapped, so that the checker does not take it for global variables.
constexpr std::size_t arena_bytes = std::size_t{8} << 20U;
const std::span<std::byte> arena{
    static_cast<std::byte*>(mmap(nullptr, arena_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
    arena_bytes};

std::span<thread_status> threads() noexcept { return {machine.threads.data(), machine.thread_count}; }
epoll_set& set_of(int descriptor) noexcept { return machine.sets[static_cast<std::size_t>(descriptor)]; }
nanos nanos_of(const timespec& time) noexcept { return time.tv_sec * os::second + time.tv_nsec; }

void wake(thread_status& sleeper) noexcept {
  sleeper.sleeps_on = nullptr;
  sleeper.deadline = never;
  if (std::exchange(sleeper.parked, false)) unpark_thread(static_cast<unsigned>(&sleeper - machine.threads.data()));
}

void wake_some(const void* key, unsigned most) noexcept {
  for (unsigned index = choose(most_threads), left = most_threads; left != 0 && most != 0; --left) {
    thread_status& each = machine.threads[++index % most_threads];
    if (each.sleeps_on != key) continue;
    wake(each);
    --most;
  }
}

void raise_event(epoll_set& set) noexcept {
  set.has_event = true;
  wake_some(&set, 1);
}

void advance_to(nanos time) noexcept {
  machine.time = std::max(machine.time, time);
  for (epoll_set& each : machine.sets) {
    if (each.alarm > machine.time) continue;
    each.alarm = never;
    raise_event(each);
  }
  for (thread_status& each : threads()) {
    if (each.deadline > machine.time) continue;
    each.timed_out = true;
    wake(each);
  }
}

void run_until_someone_wakes() noexcept {
  while (std::ranges::all_of(threads(), [](const auto& each) { return each.gone || each.sleeps_on != nullptr; })) {
    const nanos next = std::min(std::ranges::min(threads(), {}, &thread_status::deadline).deadline,
                                std::ranges::min(machine.sets, {}, &epoll_set::alarm).alarm);
    if (next == never) {
      require(machine.tasks == 0, "every thread sleeps, and a task is unfinished");
      machine.halted = true;
      std::ranges::for_each(threads(), wake);
      return;
    }
    advance_to(next);
  }
}

// False if `deadline` came.
bool sleep_on(const void* key, nanos deadline = never) noexcept {
  thread_status& self = machine.threads[thread_index()];
  self.sleeps_on = key;
  self.deadline = deadline - machine.time < horizon ? deadline : never;
  self.timed_out = false;
  advance_to(machine.time);
  run_until_someone_wakes();
  if (self.sleeps_on != nullptr) {
    self.parked = true;
    park_thread();
  }
  if (machine.halted) end_thread();
  return !self.timed_out;
}

long futex(std::uint32_t* word, int operation, std::uint32_t value, const timespec* until) noexcept {
  let_others_run();
  if (operation == FUTEX_WAKE_PRIVATE) {
    wake_some(word, value);
    return 0;
  }
  const bool sleeps = *word == value;
  if (sleeps && sleep_on(word, until != nullptr ? nanos_of(*until) : never)) return 0;
  errno = sleeps ? ETIMEDOUT : EAGAIN;
  return -1;
}

bool is_in_arena(const void* block) noexcept { return block >= arena.data() && block < arena.data() + arena.size(); }

}  // namespace

void boot() noexcept {
  machine = {};
  machine.tick = std::array<nanos, 3>{2, 7, 30}[choose(3)] * os::microsecond;
}

void expect_threads(unsigned count) noexcept { machine.thread_count = count; }

void exit_thread() noexcept {
  machine.threads[thread_index()].gone = true;
  run_until_someone_wakes();
}

void begin_task() noexcept { ++machine.tasks; }
void end_task() noexcept { --machine.tasks; }

std::byte* reserve(std::size_t bytes) noexcept {
  void* start = arena.data() + machine.allocated;
  std::size_t left = arena.size() - machine.allocated;
  require(std::align(alignment, bytes, start, left) != nullptr, "the scenario has used up its memory");
  machine.allocated = arena.size() - left + bytes;
  return static_cast<std::byte*>(start);
}

std::byte* allocate(std::size_t bytes) noexcept {
  return static_cast<std::byte*>(std::memset(reserve(bytes), 0, bytes));
}

void pass_time(nanos nanoseconds) noexcept { advance_to(machine.time + nanoseconds); }
void set_computing(bool computing) noexcept { machine.computing = computing; }

void flag::raise() noexcept {
  raised_ = true;
  wake_some(this, most_threads);
}

// A thread passes a full fence on its way to sleep, and another when it wakes.
void flag::await() const noexcept {
  shim::full_fence();
  if (raised_) return;
  machine.threads[thread_index()].awaits_flag = true;
  sleep_on(this);
  machine.threads[thread_index()].awaits_flag = false;
  shim::full_fence();
}

bool awaits_flag(unsigned thread) noexcept { return machine.threads[thread].awaits_flag; }

extern "C" {

int __wrap_clock_gettime(clockid_t clock, timespec* time) {
  const bool is_wall_clock = clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE;
  if (is_wall_clock) pass_time(machine.tick);
  *time = os::to_timespec(is_wall_clock || machine.computing ? machine.time : 1);
  return 0;
}

long __wrap_syscall(long number, ...) {
  if (number != SYS_futex) return 0;
  std::va_list list;
  va_start(list, number);
  auto* const word = va_arg(list, std::uint32_t*);
  const int operation = va_arg(list, int);
  const auto value = va_arg(list, std::uint32_t);
  const auto* const until = operation == FUTEX_WAKE_PRIVATE ? nullptr : va_arg(list, const timespec*);
  va_end(list);
  return futex(word, operation, value, until);
}

int __wrap_epoll_create1(int /*flags*/) { return machine.set_count++; }
int __wrap_eventfd(unsigned /*count*/, int /*flags*/) { return machine.set_count - 1; }
int __wrap_timerfd_create(int /*clock*/, int /*flags*/) { return machine.set_count - 1; }

int __wrap_epoll_ctl(int set, int /*operation*/, int /*descriptor*/, epoll_event* interest) {
  set_of(set).own_key = interest->data;
  return 0;
}

int __wrap_epoll_wait(int descriptor, epoll_event* events, int /*most*/, int timeout) {
  epoll_set& set = set_of(descriptor);
  shim::full_fence();
  while (!set.has_event && timeout != 0) sleep_on(&set);
  if (!std::exchange(set.has_event, false)) return 0;
  events[0] = {.events = EPOLLIN, .data = set.own_key};
  shim::full_fence();
  return 1;
}

int __wrap_eventfd_write(int descriptor, std::uint64_t /*count*/) {
  shim::full_fence();
  raise_event(set_of(descriptor));
  return 0;
}

int __wrap_timerfd_settime(int descriptor, int /*flags*/, const itimerspec* setting, itimerspec* /*before*/) {
  shim::full_fence();
  set_of(descriptor).alarm = nanos_of(setting->it_value);
  advance_to(machine.time);
  return 0;
}

// operator new and operator delete. A block is never used twice in an execution.
void* __real__Znwm(std::size_t bytes);
void __real__ZdlPv(void* block);

void* __wrap__Znwm(std::size_t bytes) {
  if (!is_executing()) return __real__Znwm(bytes);
  std::memcpy(reserve(sizeof bytes), &bytes, sizeof bytes);
  return reserve(bytes);
}

void __wrap__ZdlPv(void* block) {
  if (!is_in_arena(block)) return __real__ZdlPv(block);
  std::size_t bytes = 0;
  std::memcpy(&bytes, static_cast<std::byte*>(block) - alignment, sizeof bytes);
  note_destruction(block, bytes);
}

// Only the runtime asks for an alignment, and for no more than the arena's.
void* __wrap__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t /*asked*/) { return __wrap__Znwm(bytes); }
void __wrap__ZdlPvmSt11align_val_t(void* block) { __wrap__ZdlPv(block); }

void __wrap__ZdlPvm(void* block, std::size_t /*bytes*/) { __wrap__ZdlPv(block); }
}

}  // namespace weft::models::kernel
