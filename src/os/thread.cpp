// Operating-system threads.
#include "os/thread.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <span>
#include <string_view>

#include "os/clock.hpp"
#include "os/log.hpp"
#include "os/text.hpp"

namespace weft::os {
namespace {

// The start of a file; empty if it cannot be read.
std::string_view read_start(const char* path, std::span<char> buffer) noexcept {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const ssize_t size = read(file, buffer.data(), buffer.size());
  close(file);
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::string_view read_task_file(pid_t thread, std::string_view name, std::span<char> buffer) noexcept {
  constexpr std::string_view folder = "/proc/self/task/";
  std::array<char, 64> path{};
  char* const end = std::to_chars(path.data() + folder.copy(path.data(), folder.size()), path.data() + 32, thread).ptr;
  name.copy(end, name.size());
  return read_start(path.data(), buffer);
}

// A field of a stat file, numbered as in proc(5), with all that follows it. The name before it may hold anything.
std::string_view stat_field(std::string_view stat, int number) noexcept {
  std::size_t position = stat.rfind(')');
  for (int field = 2; field < number && position != std::string_view::npos; ++field) {
    position = stat.find(' ', position + 1);
  }
  return position == std::string_view::npos ? std::string_view{} : stat.substr(position + 1);
}

std::optional<int> leading_number(std::string_view text) noexcept {
  int number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

}  // namespace

cpu_mask cpu_mask::of(pid_t thread) noexcept {
  const errno_keeper keeper;
  cpu_mask mask;
  sched_getaffinity(thread, sizeof mask.sets_, mask.sets_.data());
  return mask;
}

cpu_mask cpu_mask::only(int cpu) noexcept {
  cpu_mask mask;
  CPU_SET_S(static_cast<std::size_t>(cpu), sizeof mask.sets_, mask.sets_.data());
  return mask;
}

int cpu_mask::count() const noexcept { return CPU_COUNT_S(sizeof sets_, sets_.data()); }

bool cpu_mask::has(int cpu) const noexcept {
  return CPU_ISSET_S(static_cast<std::size_t>(cpu), sizeof sets_, sets_.data());
}

int cpu_mask::highest() const noexcept {
  int cpu = sizeof sets_ * CHAR_BIT - 1;
  while (cpu >= 0 && !has(cpu)) --cpu;
  return cpu;
}

cpu_mask cpu_mask::with(const cpu_mask& other) const noexcept {
  cpu_mask both;
  CPU_OR_S(sizeof sets_, both.sets_.data(), sets_.data(), other.sets_.data());
  return both;
}

cpu_mask cpu_mask::without(const cpu_mask& other) const noexcept {
  cpu_mask rest = with(other);
  CPU_XOR_S(sizeof sets_, rest.sets_.data(), rest.sets_.data(), other.sets_.data());
  return rest;
}

int cpu_mask::apply(pid_t thread) const noexcept {
  const errno_keeper keeper;
  return sched_setaffinity(thread, sizeof sets_, sets_.data()) == 0 ? 0 : errno;
}

int start_thread(void* (*body)(void*), void* argument) noexcept {
  const errno_keeper keeper;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  std::size_t usual = 0;
  pthread_attr_getstacksize(&attributes, &usual);
  pthread_attr_setstacksize(&attributes, std::max(usual, least_thread_stack));
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, body, argument);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  return error;
}

void name_this_thread(const char* name) noexcept { prctl(PR_SET_NAME, name); }

void remove_timer_slack() noexcept { prctl(PR_SET_TIMERSLACK, 1UL); }

void set_urgent(pid_t thread, bool urgent) noexcept {
  // glibc has no wrapper. Since Linux 6.12 a short sched_runtime lets a waking thread preempt a computing one.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, thread, &attributes, sizeof attributes, 0) != 0 || attributes.policy != SCHED_OTHER)
    return;
  attributes.runtime = urgent ? 100 * microsecond : 0;
  syscall(SYS_sched_setattr, thread, &attributes, 0);
}

// On Linux the nice value is the thread's own.
void lower_this_thread() noexcept { setpriority(PRIO_PROCESS, 0, PRIO_MAX - 1); }

bool set_real_time(int level) noexcept {
  const errno_keeper keeper;
  const sched_param parameters{.sched_priority = level};
  return sched_setscheduler(0, (level != 0 ? SCHED_FIFO : SCHED_OTHER) | SCHED_RESET_ON_FORK, &parameters) == 0;
}

activity activity_of(pid_t thread) noexcept {
  std::array<char, 256> buffer;
  // "running", or the number of the system call, or -1 when it sleeps in a page fault.
  if (const std::string_view call = read_task_file(thread, "/syscall", buffer); !call.empty()) {
    const std::optional<int> number = leading_number(call);
    if (!number) return activity::runnable;
    return *number == SYS_futex ? activity::in_futex : activity::asleep;
  }
  const std::string_view state = stat_field(read_task_file(thread, "/stat", buffer), 3);
  if (state.empty()) return activity::unknown;
  return state.front() == 'R' ? activity::runnable : activity::asleep;
}

std::optional<sleeping_place> sleeping_place_of(pid_t thread) noexcept {
  std::array<char, 256> buffer;
  // Unless it is "running", the line ends with the two registers.
  std::string_view line = read_task_file(thread, "/syscall", buffer);
  sleeping_place place;
  for (std::uintptr_t* const value : {&place.pc, &place.sp}) {
    const std::size_t start = line.rfind(" 0x");
    if (start == std::string_view::npos) return std::nullopt;
    std::from_chars(line.data() + start + 3, line.data() + line.size(), *value, 16);
    line = line.substr(0, start);
  }
  return place;
}

bool takes_signal(pid_t thread, int number) noexcept {
  std::array<char, 4096> buffer;
  constexpr std::array masked_waits{SYS_ppoll,        SYS_pselect6,      SYS_epoll_pwait,
                                    SYS_epoll_pwait2, SYS_rt_sigsuspend, SYS_rt_sigtimedwait};
  if (std::ranges::count(masked_waits, leading_number(read_task_file(thread, "/syscall", buffer)).value_or(-1)) != 0) {
    return false;
  }
  constexpr std::string_view key = "\nSigBlk:\t";
  const std::string_view status = read_task_file(thread, "/status", buffer);
  const std::size_t at = status.find(key);
  if (at == std::string_view::npos) return false;
  return (whole_number<std::uint64_t>(status.substr(at + key.size(), 16), 16).value_or(0) >> (number - 1) & 1U) == 0;
}

std::optional<int> process_thread_count() noexcept {
  std::array<char, 1024> buffer;
  return leading_number(stat_field(read_start("/proc/self/stat", buffer), 20));
}

}  // namespace weft::os
